#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "sprat/sprat.h"

namespace sprat::lab {

/// The median of some runs, after one more. A GPU only queues its work, so each run ends by reading
/// an element of the result.
inline double milliseconds_of(const std::function<Tensor()>& work, int trials) {
  std::vector<double> times;
  for (int trial = 0; trial <= trials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    work().flatten()[0].item();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (trial > 0) times.push_back(time.count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace sprat::lab
