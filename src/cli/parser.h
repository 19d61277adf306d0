#pragma once

#include <stdexcept>

#include "cli/command.h"
#include "sprat/base/function_ref.h"

namespace sprat::cli {

/// A command line that cannot be understood.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// The exit status for some work. If that throws, the message is printed.
int status_of(FunctionRef<void()> work);

/// Fills in the options of the command that the arguments name, and runs it; or prints help or the
/// version. Returns the exit status.
int run_command_line(const Commands& commands, int count, const char* const* arguments);

}  // namespace sprat::cli
