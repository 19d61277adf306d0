#include <string_view>

#include "cli/lab_command.h"
#include "cli/parser.h"

int main(int count, char** arguments) {
  using namespace sprat::cli;
  if (count > 1 && std::string_view(arguments[1]) == "lab") {
    return status_of([&] { become_lab(arguments); });
  }
  return run_command_line(all_commands(), count, arguments);
}
