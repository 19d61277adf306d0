// Public, through sprat/sprat.h.
#pragma once

#include <stdexcept>
#include <string>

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

}  // namespace sprat
