#pragma once

#include "cli/command.h"
#include "sprat/ops/trials/profile.h"

namespace sprat::cli {

Option plugin_option(std::vector<std::string>* target);

/// Fills the registry: the built-in algorithms, and then those of each file.
void load_algorithms(const std::vector<std::string>& plugins);

/// The arguments that choose the algorithms behind a model, and show which ran.
class AlgorithmArguments {
 public:
  std::vector<Option> options();

  /// Loads the plug-ins and sets the choices. To be called before anything is computed.
  void apply();

  /// With --explain, prints what has run since the last call of either, on standard error.
  void explain(std::string_view what);
  void forget_calls();

 private:
  std::vector<std::string> choices_;
  std::vector<std::string> plugins_;
  bool explain_ = false;
  std::optional<Profile> profile_;
};

}  // namespace sprat::cli
