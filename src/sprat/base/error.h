#pragma once

#include <stdexcept>
#include <string>

#include "sprat/base/strings.h"

namespace sprat {

/// What kind of thing went wrong, for fronts that map errors to statuses.
enum class Fault {
  argument,     ///< the caller asked for something impossible
  file,         ///< a file is missing, unreadable or damaged
  unsupported,  ///< the input is sound, but sprat cannot run it
  network,      ///< a server could not be reached, or refused
  resource,     ///< memory or disk ran out
  numeric,      ///< a computation gave NaN or infinity
};

/// The one exception that sprat throws. Its message is one line: what was expected, what arrived
/// and, where there is something to do, what to do.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message);
  ~Error() override;

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

[[noreturn]] void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_error(fault, pattern, fmt::make_format_args(arguments...));
}

/// Throws "cannot ACTION SUBJECT: REASON" for the system call that has just set errno.
[[noreturn]] void fail_system(std::string_view action, std::string_view subject);

}  // namespace sprat
