#include "sprat/backends/gpu/kernels/general.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/general.h"

namespace sprat::gpu {
namespace {

static_assert(BinaryCall::rank == Shape::max_rank);

void run_unary(const ops::Unary& op, Inputs in, Outputs out, const Queue& queue) {
  apply_unary(queue, {.x = in[op.x].data<float>(),
                      .result = out[0].data<float>(),
                      .count = out[0].shape().count(),
                      .function = op.function,
                      .exponent = op.exponent});
}

void run_binary(const ops::Binary& op, Inputs in, Outputs out, const Queue& queue) {
  const Shape& shape = out[0].shape();
  const Tensor a = in[op.a].tensor().expanded(shape);
  const Tensor b = in[op.b].tensor().expanded(shape);
  BinaryCall call = {.a = a.data<float>(),
                     .b = b.data<float>(),
                     .result = out[0].data<float>(),
                     .count = shape.count(),
                     .function = op.function};
  for (size_t i = 0; i < shape.rank(); ++i) {
    call.axes[shape.rank() - 1 - i] = {shape[i], a.stride(i), b.stride(i)};
  }
  apply_binary(queue, call);
}

void run_convert(const ops::Convert& op, Inputs in, Outputs out, const Queue& queue) {
  convert_elements(queue, {.x = in[op.x].data<void>(),
                           .result = out[0].data<void>(),
                           .count = out[0].shape().count(),
                           .from = element_of(in[op.x].tensor().type()),
                           .to = element_of(op.type)});
}

}  // namespace

void add_general(Algorithms& all) {
  all.push_back(gpu_algorithm(run_unary));
  all.push_back(gpu_algorithm(run_binary));
  all.push_back(gpu_algorithm(run_convert));
}

}  // namespace sprat::gpu
