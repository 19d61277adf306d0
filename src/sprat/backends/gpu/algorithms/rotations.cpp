#include "sprat/backends/gpu/kernels/rotations.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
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

}  // namespace

void add_rotations(Algorithms& all) { all.push_back(gpu_algorithm(run_rotations)); }

}  // namespace sprat::gpu
