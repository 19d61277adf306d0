#include "sprat/backends/gpu/kernels/scatter.h"

#include "sprat/backends/gpu/kernels/grid.h"

namespace sprat::gpu {
namespace {

constexpr int64_t scatter_team(const ScatterCall& call) {
  return lesser<int64_t>(greater<int64_t>(call.length, 1), warp_lanes);
}

// A team owns one group's part of a line of the result, and searches the indices for its sources.
// That keeps their order, and needs no atomics.
struct ScatterKernel : KernelDefaults {
  SPRAT_DEVICE static int64_t start_of(const ScatterCall& call, int group) {
    if (group == 0 || group == call.groups) return group == 0 ? 0 : call.length;
    return lesser<int64_t>(greater(call.starts[group], 0), call.length);
  }

  SPRAT_DEVICE static void run(const ScatterCall& call, Shared&) {
    const int64_t team = scatter_team(call);
    const int64_t part = thread_in_grid<threads>() / team;
    if (part >= call.groups * call.targets) return;
    const auto group = static_cast<int>(part / call.targets);
    const int64_t target = part % call.targets;
    const int64_t first = start_of(call, group) + thread_in_grid<threads>() % team;
    const int64_t end = start_of(call, group + 1);
    if (first >= end) return;

    float* sums = call.result + target * call.line_stride;
    for (int64_t i = first; i < end; i += team) sums[i * call.element_stride] = 0;
    const int32_t* indices = call.indices + group * call.sources;
    for (int64_t source = 0; source < call.sources; ++source) {
      if (indices[source] != target) continue;
      const float* terms = call.x + source * call.line_stride;
      for (int64_t i = first; i < end; i += team) {
        sums[i * call.element_stride] += terms[i * call.element_stride];
      }
    }
    for (int64_t source = target; source < call.sources; source += call.targets) {
      if (call.by_rows && indices[source] < 0) continue;
      in_range(indices[source], call.targets, call.by_rows ? Finding::row : Finding::column,
               call.finding);
    }
  }
};

}  // namespace

void scatter_lines(const Queue& queue, const ScatterCall& call) {
  launch_threads<ScatterKernel>(queue, call.groups * call.targets * scatter_team(call), call);
}

}  // namespace sprat::gpu
