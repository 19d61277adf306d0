// The process's one pool of threads.
#pragma once

#include <cstdint>

#include "sprat/base/function_ref.h"

namespace sprat {

inline constexpr int max_threads = 1024;

/// How many threads share a parallel_for, the caller included. By default, the usable cores.
int thread_count();

/// Waits for work in progress, then changes the count. Not to be called from inside a task.
void set_thread_count(int count);

/// Calls `task(i)` once for each i in [0, count), and rethrows the first exception of any.
///
/// Each thread starts on a run of consecutive tasks and then steals from the ends of the others.
/// Any thread may call this; a call that finds the pool busy, a nested one included, runs inline.
void parallel_for(int64_t count, FunctionRef<void(int64_t)> task);

/// Calls `task(first, end)` on ranges that cover [0, count), each of `grain` items but the last.
void parallel_ranges(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> task);

}  // namespace sprat
