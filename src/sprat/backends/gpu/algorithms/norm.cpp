#include "sprat/backends/gpu/kernels/norm.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/norm.h"

namespace sprat::gpu {
namespace {

void run_norm(const ops::Norm& op, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::Norm;
  normalise(queue, {.type = element_of(out[0].type()),
                    .x = in[Op::x].data<void>(),
                    .addend = in[Op::addend].data<void>(),
                    .weight = in[Op::weight].data<float>(),
                    .bias = in[Op::bias].data<float>(),
                    .result = out[0].data<void>(),
                    .sum = out.size() > 1 ? out[1].data<void>() : nullptr,
                    .rows = out[0].shape()[0],
                    .width = out[0].shape()[1],
                    .centred = op.centred,
                    .epsilon = op.epsilon});
}

}  // namespace

void add_norms(Algorithms& all) { all.push_back(gpu_algorithm(run_norm)); }

}  // namespace sprat::gpu
