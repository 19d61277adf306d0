#pragma once

#include <algorithm>
#include <functional>

#include "sprat/base/stopwatch.h"
#include "sprat/sprat.h"

namespace sprat::lab {

/// The median of some runs, after one more. A GPU only queues its work, so each run ends by reading
/// an element of the result.
inline double milliseconds_of(const std::function<Tensor()>& work, int trials) {
  std::vector<double> times;
  for (int trial = 0; trial <= trials; ++trial) {
    const Stopwatch stopwatch;
    work().flatten()[0].item();
    if (trial > 0) times.push_back(1e3 * stopwatch.seconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace sprat::lab
