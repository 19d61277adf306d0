#include "sprat/base/error.h"

#include <cerrno>
#include <system_error>

namespace sprat {

Error::Error(Fault fault, const std::string& message) : runtime_error(message), fault_(fault) {}

Error::~Error() = default;

void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(fault, format_arguments(pattern, arguments));
}

void fail_system(std::string_view action, std::string_view subject) {
  const int code = errno;
  const bool exhausted = code == ENOMEM || code == ENOSPC || code == EDQUOT;
  fail(exhausted ? Fault::resource : Fault::file, "cannot {} {}: {}", action, subject,
       std::generic_category().message(code));
}

}  // namespace sprat
