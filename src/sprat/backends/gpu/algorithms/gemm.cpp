#include "sprat/backends/gpu/kernels/gemm.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/gemm.h"

namespace sprat::gpu {
namespace {

static_assert(batch_rank + 2 == Shape::max_rank);

using GemmInputs = std::array<Tensor, ops::Gemm::input_count>;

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

void run_float_gemm(const ops::Gemm& op, Inputs in, Outputs out, const Queue& queue) {
  gemm_in_floats(queue, gemm_call(op, op.expanded(in, out[0].shape()), out[0]));
}

// The factor, or else a padded copy, as gemm_in_tiles() can read it.
Tensor chunked_factor(const Tensor& factor, const Queue& queue) {
  const Shape& shape = factor.shape();
  const size_t last = shape.rank() - 1;
  if (factor.stride(last - 1) == 1 && factor.stride(last) != 1) {
    return transposed_matrices(chunked_factor(transposed_matrices(factor), queue));
  }
  if (has_whole_chunks(factor)) return factor;
  Shape distinct = shape;
  for (size_t i = 0; i + 1 < last; ++i) {
    if (factor.stride(i) == 0) distinct = distinct.with_size(i, 1);
  }
  const Tensor padded(factor.type(), distinct.with_size(last, round_up(shape[last], chunk_halves)),
                      factor.device());
  pad_rows(queue, {.from = matrices_of(factor),
                   .to = padded.data<void>(),
                   .batch = batch_of(distinct),
                   .rows = kernel_int(shape[last - 1]),
                   .columns = kernel_int(shape[last])});
  return padded.narrowed(last, 0, shape[last]).expanded(shape);
}

void run_tile_gemm(const ops::Gemm& op, Inputs in, Outputs out, const Queue& queue) {
  GemmInputs inputs = op.expanded(in, out[0].shape());
  for (const ops::Gemm::Input factor : {ops::Gemm::a, ops::Gemm::b}) {
    if (inputs[factor].shape().count() > 0) inputs[factor] = chunked_factor(inputs[factor], queue);
  }
  gemm_in_tiles(queue, gemm_call(op, inputs, out[0]));
}

Objection object_to_tile_gemm(const Operator&, Inputs in) {
  const DType type = in[ops::Gemm::a].tensor().type();
  if (type == DType::f32 || in[ops::Gemm::b].tensor().type() != type) {
    return "a and b should both be f16, or both bf16";
  }
  return lack_of_shared_memory(in, gemm_tiles_bytes);
}

}  // namespace

void add_gemms(Algorithms& all) {
  all.push_back(gpu_algorithm(run_float_gemm));
  Algorithm& tiles = all.emplace_back(gpu_algorithm("tiles", {.tag = "tiles"}, run_tile_gemm));
  tiles.objection = object_to_tile_gemm;
  tiles.suits = has_matrix_units;
}

}  // namespace sprat::gpu
