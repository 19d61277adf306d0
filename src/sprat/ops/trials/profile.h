#pragma once

#include <memory>
#include <vector>

#include "sprat/ops/registry.h"

namespace sprat {

/// While one lives, every call of every thread is counted and timed. There may be only one.
class Profile {
 public:
  struct Entry {
    Choice choice;
    int64_t calls = 0;
    /// Without the calls that it made itself.
    double seconds = 0;
  };

  Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  /// What has run since the last time, the longest first.
  std::vector<Entry> take();

 private:
  struct Totals;
  std::shared_ptr<Totals> totals_;  // shared with kernels that other threads have kept
};

}  // namespace sprat
