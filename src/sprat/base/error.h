#pragma once

#include "sprat/base/fault.h"
#include "sprat/base/strings.h"

namespace sprat {

[[noreturn]] void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_error(fault, pattern, fmt::make_format_args(arguments...));
}

/// Throws "cannot ACTION SUBJECT: REASON" for the system call that has just set errno.
[[noreturn]] void fail_system(std::string_view action, std::string_view subject);

}  // namespace sprat
