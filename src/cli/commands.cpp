#include "cli/command.h"

namespace sprat::cli {

// Each is defined in commands/NAME.cpp.
std::unique_ptr<Command> make_tokenize_command();

Commands all_commands() {
  Commands commands;
  commands.push_back(make_tokenize_command());
  return commands;
}

}  // namespace sprat::cli
