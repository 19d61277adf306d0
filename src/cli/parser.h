#pragma once

#include <stdexcept>

#include "cli/command.h"

namespace sprat::cli {

/// A command line that cannot be understood.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Fills in the options of the command that the arguments name, and returns it. Returns null
/// after printing help or the version.
Command* parse_arguments(const Commands& commands, int count, const char* const* arguments);

}  // namespace sprat::cli
