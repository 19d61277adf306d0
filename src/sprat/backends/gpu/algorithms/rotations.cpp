#include "sprat/backends/gpu/kernels/rotations.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/rotate.h"
#include "sprat/ops/rotations.h"

namespace sprat::gpu {
namespace {

void run_rotations(const ops::Rotations& op, Inputs in, Outputs out, const Queue& queue) {
  tabulate_rotations(queue, {.positions = in[ops::Rotations::positions].data<int32_t>(),
                             .frequencies = in[ops::Rotations::frequencies].data<float>(),
                             .table = out[0].data<float>(),
                             .tokens = out[0].shape()[0],
                             .pairs = out[0].shape()[2],
                             .magnitude = op.magnitude});
}

void run_rotate(const ops::Rotate& op, Inputs in, Outputs out, const Queue& queue) {
  rotate_heads(queue, {.x = in[op.x].data<float>(),
                       .rotations = in[op.rotations].data<float>(),
                       .result = out[0].data<float>(),
                       .count = out[0].shape().count(),
                       .width = out[0].shape()[1],
                       .head_size = kernel_int(op.head_size),
                       .pairs = kernel_int(in[op.rotations].shape()[2]),
                       .backwards = op.backwards});
}

}  // namespace

void add_rotations(Algorithms& all) {
  all.push_back(gpu_algorithm(run_rotations));
  all.push_back(gpu_algorithm(run_rotate));
}

}  // namespace sprat::gpu
