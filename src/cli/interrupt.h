#pragma once

#include <csignal>

namespace sprat::cli {

/// While one exists, Ctrl-C only sets a flag.
class InterruptGuard {
 public:
  enum class During {
    work,   ///< a second Ctrl-C ends the program as usual, so that a slow step cannot hold the user
    input,  ///< Ctrl-C also breaks off a blocking read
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
