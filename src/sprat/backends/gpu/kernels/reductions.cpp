#include "sprat/backends/gpu/kernels/reductions.h"

#include "sprat/backends/gpu/kernels/grid.h"

namespace sprat::gpu {
namespace {

struct Partial {
  float value;
  int place;
};

SPRAT_DEVICE Partial shuffle(const Partial& mine, int lane) {
  return {gpu::shuffle(mine.value, lane), gpu::shuffle(mine.place, lane)};
}

SPRAT_DEVICE Partial larger(const Partial& a, const Partial& b) {
  const Partial early = a.place < b.place ? a : b;
  const Partial late = a.place < b.place ? b : a;
  const bool is_nan = early.value != early.value;
  return is_nan || late.value <= early.value ? early : late;
}

struct ReductionKernel : KernelDefaults {
  static constexpr int threads = 64;

  SPRAT_DEVICE static void run(const ReductionCall& call, Shared&) {
    const int team = call.team();
    const int64_t at = thread_in_grid<threads>() / team;
    if (at >= call.outer * call.parts() * call.inner) return;
    const int64_t first = at / call.inner % call.parts() * call.part_size();
    const int64_t end = lesser(first + call.part_size(), call.count);
    const int64_t line = at / call.inner / call.parts() * call.count * call.inner + at % call.inner;
    const bool adds = call.reduction != Reduction::largest;
    const auto combined = [adds](const Partial& a, const Partial& b) {
      return adds ? Partial{a.value + b.value, 0} : larger(a, b);
    };

    Partial own = {adds ? 0 : -INFINITY, INT32_MAX};
    for (int64_t i = first + thread_index() % team; i < end; i += team) {
      const int64_t from = line + i * call.inner;
      const float x = call.x[from];
      own = combined(own, {call.reduction == Reduction::sum_of_squares ? x * x : x,
                           call.places != nullptr ? call.places[from] : static_cast<int>(i)});
    }
    if (team > 1) own = warp_reduce(own, combined);
    if (thread_index() % team != 0) return;
    if (call.result != nullptr) call.result[at] = own.value;
    if (call.result_places != nullptr) call.result_places[at] = own.place;
  }
};

static_assert(ReductionCall{.count = 1000}.team() == warp_lanes);

}  // namespace

void reduce_parts(const Queue& queue, const ReductionCall& call) {
  launch_threads<ReductionKernel>(queue, call.outer * call.parts() * call.inner * call.team(),
                                  call);
}

}  // namespace sprat::gpu
