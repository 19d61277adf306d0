#include "sprat/backends/gpu/kernels/norm.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/norm_backward.h"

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

void run_norm_backward(const ops::NormBackward& op, Inputs in, Outputs out, const Queue& queue) {
  differentiate_norm(queue, {.x = in[op.x].data<float>(),
                             .weight = in[op.weight].data<float>(),
                             .gradient = in[op.gradient].data<float>(),
                             .sum_gradient = in[op.sum_gradient].data<float>(),
                             .of_x = out[0].data<float>(),
                             .of_weight = op.for_weight ? out[1].data<float>() : nullptr,
                             .rows = out[0].shape()[0],
                             .width = out[0].shape()[1],
                             .centred = op.centred,
                             .epsilon = op.epsilon});
}

}  // namespace

void add_norms(Algorithms& all) {
  all.push_back(gpu_algorithm(run_norm));
  all.push_back(gpu_algorithm(run_norm_backward));
}

}  // namespace sprat::gpu
