#pragma once

#include "cli/device_arguments.h"
#include "sprat/ops/trials/profile.h"

namespace sprat::cli {

Option plugin_option(std::vector<std::string>* target);

/// Fills the registry: the built-in algorithms, the device's, and those of each file. These compute
/// on the CPU, so `auto` settles for it.
void load_algorithms(const std::vector<std::string>& plugins, const DeviceArguments& device);

/// The arguments that choose the algorithms behind a model, and show which ran.
class AlgorithmArguments {
 public:
  std::vector<Option> options();

  /// Loads the plug-ins and sets the choices. To be called before anything is computed. If only the
  /// CPU has an algorithm that is named, `auto` settles for it.
  void apply(const DeviceArguments& device);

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
