#include "sprat/backends/gpu/kernels/rotations.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

void tabulate_rotations(const Queue& queue, const RotationsCall& call) {
  launch_items(
      queue, {"rotations"}, call.tokens * call.pairs,
      {call.positions, call.frequencies, call.table, call.tokens, call.pairs, call.magnitude});
}

void rotate_heads(const Queue& queue, const RotateCall& call) {
  launch_items(queue, {"rotate"}, call.count,
               {call.x, call.rotations, call.result, call.count, call.width, call.head_size,
                call.pairs, call.backwards});
}

}  // namespace sprat::gpu
