#pragma once

#include <csignal>

namespace sprat::cli {

/// While one exists, Ctrl-C only sets a flag.
class InterruptGuard {
 public:
  enum class During {
    /// A second Ctrl-C ends the program, so that a slow step cannot hold the user; but not inside
    /// a guard for input.
    work,
    /// Ctrl-C also breaks off a blocking read.
    input,
  };

  explicit InterruptGuard(During during);
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  bool raised() const;

 private:
  struct sigaction previous_ = {};
};

}  // namespace sprat::cli
