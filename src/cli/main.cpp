#include <exception>
#include <new>

#include "cli/command.h"
#include "cli/parser.h"
#include "cli/terminal.h"

namespace {

int report(std::string_view message, int status) {
  sprat::cli::print_error(message);
  return status;
}

}  // namespace

int main(int count, char** arguments) {
  using namespace sprat::cli;
  reserve_standard_streams();
  try {
    const Commands commands = all_commands();
    if (Command* command = parse_arguments(commands, count, arguments)) command->run();
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory; try a smaller model, --context or --batch", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
