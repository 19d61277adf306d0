// Commands describe their arguments as data, from which parsing, help and shell completion derive.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace sprat::cli {

struct Option {
  /// "-n,--max-tokens", or "MODEL" for a positional argument.
  std::string names;
  /// Where the value goes. A bool is a flag; a vector may be given many times.
  std::variant<bool*, std::optional<std::string>*, std::optional<int64_t>*, std::optional<double>*,
               std::vector<std::string>*>
      target;
  std::string help;
  /// What help calls the value, such as "FILE".
  std::string value_name;
  /// The bounds of a number.
  double least = 0;
  double most = std::numeric_limits<int32_t>::max();
  /// If not empty, the only texts that are accepted.
  std::vector<std::string> choices;
  bool required = false;
  /// Whether it is a positional argument that may hold spaces.
  bool is_free_text = false;
};

inline void add_options(std::vector<Option>& options, const std::vector<Option>& more) {
  options.insert(options.end(), more.begin(), more.end());
}

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Whole command lines, shown under the options.
  std::vector<std::string> examples;
  /// What stands between "sprat" and "--help" to show this, if that is more than the name.
  std::optional<std::string> words = {};
};

class Command {
 public:
  virtual ~Command() = default;

  /// The options point into this object.
  virtual Usage usage() = 0;
  /// Called once the options hold their values. Reports failure by throwing.
  virtual void run() = 0;
};

using Commands = std::vector<std::unique_ptr<Command>>;

/// Every command, in the order that help lists them.
Commands all_commands();

}  // namespace sprat::cli
