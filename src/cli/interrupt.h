#pragma once

#include <csignal>

namespace sprat::cli {

/// While one exists, Ctrl-C sets a flag and breaks off a blocking read. A second Ctrl-C ends the
/// program as usual, so that a slow step cannot hold the user.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  bool raised() const;

 private:
  struct sigaction previous_ = {};
};

}  // namespace sprat::cli
