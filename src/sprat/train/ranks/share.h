#pragma once

#include <cstdint>

namespace sprat::train {

/// Which part of some work is this process's. By default, all of it.
struct Share {
  int64_t rank = 0;
  int64_t ranks = 1;

  /// Its run of so many items, which is empty for some ranks if there are too few.
  int64_t first_of(int64_t items) const { return items * rank / ranks; }
  int64_t count_of(int64_t items) const { return items * (rank + 1) / ranks - first_of(items); }
};

}  // namespace sprat::train
