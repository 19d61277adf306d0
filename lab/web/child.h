#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace sprat::lab {

/// A process in a group of its own, whose standard output and error are read as one.
class Child {
 public:
  /// The first word is the program's path. Throws if it cannot start.
  explicit Child(std::vector<std::string> words);
  ~Child();

  /// Without its ending. Nothing once the output has ended.
  std::optional<std::string> read_line();
  /// The exit status, or minus the signal that ended it. Call it once.
  int wait();
  /// Ends it and all that it started. Any thread may call it, at any time.
  void kill();

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> output_{nullptr, std::fclose};
  std::mutex mutex_;
  pid_t id_ = 0;  ///< 0 once another process might have the number
};

}  // namespace sprat::lab
