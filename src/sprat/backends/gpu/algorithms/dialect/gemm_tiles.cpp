#include "sprat/backends/gpu/algorithms/dialect/dialect.h"
#include "sprat/backends/gpu/algorithms/gemm.h"
#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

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

void add_gemm_tiles(Algorithms& all) {
  Algorithm& tiles = all.emplace_back(gpu_algorithm("tiles", {.tag = "tiles"}, run_tile_gemm));
  tiles.objection = object_to_tile_gemm;
  tiles.suits = has_matrix_units;
}

}  // namespace sprat::gpu
