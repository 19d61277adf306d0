#include "cli/command.h"

namespace sprat::cli {

// Each is defined in commands/NAME.cpp.

Commands all_commands() {
  Commands commands;
  return commands;
}

}  // namespace sprat::cli
