#pragma once

#include <atomic>
#include <thread>

#include "lab/web/child.h"
#include "lab/web/history.h"

namespace sprat::lab {

/// Runs one experiment at a time as a child process, so that it can be cancelled at any moment and
/// cannot bring the server down. It is for one thread.
class Runs {
 public:
  ~Runs() { cancel(); }

  /// Null if none is running, or if there is no such run.
  std::shared_ptr<History> active() const;
  std::shared_ptr<History> find(std::string_view id) const;

  /// Only while none is active. `flags` are those of `sprat lab run`.
  const History& start(const std::string& experiment, const std::vector<std::string>& flags);
  /// Returns when none is active.
  void cancel();

 private:
  void relay(History& history);

  std::deque<std::shared_ptr<History>> histories_;
  std::unique_ptr<Child> child_;
  std::atomic<bool> is_cancelled_ = false;
  std::thread relaying_;
};

}  // namespace sprat::lab
