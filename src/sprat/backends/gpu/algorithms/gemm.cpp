#include "sprat/backends/gpu/algorithms/gemm.h"

namespace sprat::gpu {
namespace {

void run_float_gemm(const ops::Gemm& op, Inputs in, Outputs out, const Queue& queue) {
  gemm_in_floats(queue, gemm_call(op, op.expanded(in, out[0].shape()), out[0]));
}

}  // namespace

static_assert(batch_rank + 2 == Shape::max_rank);

BatchShape batch_of(const Shape& shape) {
  BatchShape batch;
  for (size_t i = 3; i <= shape.rank(); ++i)
    batch.sizes[i - 3] = kernel_int(shape[shape.rank() - i]);
  return batch;
}

Matrices matrices_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const size_t rank = tensor.shape().rank();
  Matrices matrices = {.data = tensor.data<void>(),
                       .type = element_of(tensor.type()),
                       .row_stride = tensor.stride(rank - 2),
                       .column_stride = tensor.stride(rank - 1)};
  for (size_t i = 3; i <= rank; ++i) matrices.batch_strides[i - 3] = tensor.stride(rank - i);
  return matrices;
}

Tensor transposed_matrices(const Tensor& tensor) {
  return tensor.transposed(tensor.shape().rank() - 2, tensor.shape().rank() - 1);
}

GemmCall gemm_call(const ops::Gemm& op, const GemmInputs& in, const Tensor& result) {
  using Op = ops::Gemm;
  const Shape& shape = result.shape();
  return {.a = matrices_of(in[Op::a]),
          .b = matrices_of(transposed_matrices(in[Op::b])),
          .c = matrices_of(in[Op::c]),
          .bias = matrices_of(in[Op::bias]),
          .result = result.data<void>(),
          .type = element_of(result.type()),
          .batch = batch_of(shape),
          .rows = kernel_int(shape[shape.rank() - 2]),
          .columns = kernel_int(shape.sizes().back()),
          .depth = kernel_int(in[Op::a].shape().sizes().back()),
          .alpha = op.alpha,
          .beta = op.beta};
}

void add_gemms(Algorithms& all) { all.push_back(gpu_algorithm(run_float_gemm)); }

}  // namespace sprat::gpu
