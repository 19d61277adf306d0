#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sprat::hub {

/// The model that is installed with sprat.
inline constexpr std::string_view builtin_name = "builtin";

/// A model on the Hub. No field can lead out of a folder that it is appended to.
struct ModelName {
  std::string repository;  ///< "org/name"
  std::string revision;    ///< empty if none was named
  std::string selector;    ///< a file or a quantisation; empty if none was named

  std::string revision_or_main() const { return revision.empty() ? "main" : revision; }
  /// As a user would write it.
  std::string text() const;
};

struct Alias {
  std::string_view name;
  std::string_view repository;
};

std::span<const Alias> aliases();

/// Reads an alias, `org/name[@REVISION][:FILE-OR-QUANT]`, or a link to a repository or a file.
ModelName parse_model_name(std::string_view text);

/// Whether `text` can only have been meant as a path on this machine.
bool looks_like_path(std::string_view text);

}  // namespace sprat::hub
