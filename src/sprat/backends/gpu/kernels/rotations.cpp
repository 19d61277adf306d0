#include "sprat/backends/gpu/kernels/rotations.h"

#include "sprat/backends/gpu/kernels/items.h"
#include "sprat/backends/gpu/kernels/turned.h"

namespace sprat::gpu {
namespace {

struct RotationsKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const RotationsCall& call, Shared&) {
    const int64_t token = thread_in_grid<threads>() / call.pairs;
    const int64_t pair = thread_in_grid<threads>() % call.pairs;
    if (token >= call.tokens) return;
    // Angles reach millions, where the cards' own sine instructions have no correct digit.
    const float angle = static_cast<float>(call.positions[token]) * call.frequencies[pair];
    float* row = call.table + token * 2 * call.pairs;
    row[pair] = call.magnitude * cosf(angle);
    row[call.pairs + pair] = call.magnitude * sinf(angle);
  }
};

struct RotateItem {
  SPRAT_DEVICE static void run(const RotateCall& call, int64_t at) {
    const auto i = static_cast<int>(at % call.head_size);
    const float* rotation = call.rotations + at / call.width * 2 * call.pairs;
    call.result[at] = turned(call.x + at - i, i, rotation, call.pairs, call.backwards ? -1 : 1);
  }
};

}  // namespace

void tabulate_rotations(const Queue& queue, const RotationsCall& call) {
  launch_threads<RotationsKernel>(queue, call.tokens * call.pairs, call);
}

void rotate_heads(const Queue& queue, const RotateCall& call) {
  launch_items<RotateItem>(queue, call);
}

}  // namespace sprat::gpu
