#pragma once

#include <functional>
#include <memory>

namespace sprat::server {

/// Threads for work that is too slow for the one that serves the sockets.
class Workers {
 public:
  explicit Workers(int count);
  /// Waits for all work.
  ~Workers();

  /// `work` must not throw.
  void post(std::function<void()> work);

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace sprat::server
