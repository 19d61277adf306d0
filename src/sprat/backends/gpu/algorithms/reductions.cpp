#include "sprat/backends/gpu/kernels/reductions.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/general.h"
#include "sprat/ops/updates.h"

namespace sprat::gpu {
namespace {

// Each stage's shape follows from `count` and `inner` alone, so the order of a sum is fixed.
void reduce_in_stages(ReductionCall call, Device& device, const Queue& queue) {
  if (call.parts() == 1) return reduce_parts(queue, call);
  const Shape shape = {call.outer, call.parts(), call.inner};
  const Tensor values(DType::f32, shape, device);
  const Tensor places =
      call.result_places != nullptr ? Tensor(DType::i32, shape, device) : Tensor();
  ReductionCall rest = call;
  rest.x = call.result = values.data<float>();
  rest.places = call.result_places = places.data<int32_t>();
  rest.count = call.parts();
  if (rest.reduction == Reduction::sum_of_squares) rest.reduction = Reduction::sum;
  reduce_parts(queue, call);
  reduce_in_stages(rest, device, queue);
}

void run_sum_squares(const ops::SumSquares& op, Inputs in, Outputs out, const Queue& queue) {
  reduce_in_stages({.reduction = Reduction::sum_of_squares,
                    .x = in[op.x].data<float>(),
                    .result = out[0].data<float>(),
                    .outer = 1,
                    .count = in[op.x].shape()[0],
                    .inner = 1},
                   device_of(in), queue);
}

void run_reduce(const ops::Reduce& op, Inputs in, Outputs out, const Queue& queue) {
  using Function = ops::Reduce::Function;
  const Shape& shape = in[op.x].shape();
  const bool gives_places = op.function == Function::argmax;
  reduce_in_stages({.reduction = op.function == Function::sum ? Reduction::sum : Reduction::largest,
                    .x = in[op.x].data<float>(),
                    .result = gives_places ? nullptr : out[0].data<float>(),
                    .result_places = gives_places ? out[0].data<int32_t>() : nullptr,
                    .outer = shape[0],
                    .count = shape[1],
                    .inner = shape[2]},
                   device_of(in), queue);
}

}  // namespace

void add_reductions(Algorithms& all) {
  all.push_back(gpu_algorithm(run_sum_squares));
  all.push_back(gpu_algorithm(run_reduce));
}

}  // namespace sprat::gpu
