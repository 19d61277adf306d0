#include "sprat/backends/gpu/kernels/updates.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/updates.h"

namespace sprat::gpu {
namespace {

static_assert(sizeof(SgdScalars) == ops::SgdUpdate::scalar_count * sizeof(float) &&
              sizeof(AdamWScalars) == ops::AdamWUpdate::scalar_count * sizeof(float));

void run_sgd(const ops::SgdUpdate& op, Inputs in, Outputs, const Queue& queue) {
  update_by_sgd(queue, {.parameter = in[op.parameter].data<float>(),
                        .gradient = in[op.gradient].data<float>(),
                        .velocity = in[op.velocity].data<float>(),
                        .scalars = in[op.scalars].data<SgdScalars>(),
                        .count = in[op.parameter].shape()[0]});
}

void run_adamw(const ops::AdamWUpdate& op, Inputs in, Outputs, const Queue& queue) {
  update_by_adamw(queue, {.parameter = in[op.parameter].data<float>(),
                          .gradient = in[op.gradient].data<float>(),
                          .mean = in[op.mean].data<float>(),
                          .square = in[op.square].data<float>(),
                          .scalars = in[op.scalars].data<AdamWScalars>(),
                          .count = in[op.parameter].shape()[0]});
}

}  // namespace

void add_updates(Algorithms& all) {
  all.push_back(gpu_algorithm(run_sgd));
  all.push_back(gpu_algorithm(run_adamw));
}

}  // namespace sprat::gpu
