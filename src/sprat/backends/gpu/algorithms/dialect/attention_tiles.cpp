#include "sprat/backends/gpu/algorithms/dense_attention.h"
#include "sprat/backends/gpu/algorithms/dialect/dialect.h"
#include "sprat/backends/gpu/algorithms/paged_attention.h"
#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/backends/gpu/kernels/tile_attention.h"

namespace sprat::gpu {
namespace {

using Forward = ops::FlashAttention;
using Backward = ops::FlashAttentionBackward;

/// A call's inputs, with copies of those `factors` whose rows are not whole, aligned chunks.
class ChunkedFactors {
 public:
  ChunkedFactors(Inputs in, std::span<const int> factors);
  ChunkedFactors(const ChunkedFactors&) = delete;

  Inputs operands() const { return operands_; }

 private:
  std::vector<Tensor> copies_;
  std::vector<Operand> operands_;
};

ChunkedFactors::ChunkedFactors(Inputs in, std::span<const int> factors)
    : copies_(in.size()), operands_(in.begin(), in.end()) {
  for (const int i : factors) {
    if (has_whole_chunks(in[i].tensor())) continue;
    operands_[i] = copies_[i] = contiguous_copy(in[i].tensor());
  }
}

/// Why the matrix units cannot take these inputs as factors, in a kernel for heads up to `widest`.
Objection objection_to_heads(const Operator& op, Inputs in, std::span<const int> factors,
                             int widest, int (*shared_bytes)(int size)) {
  if (static_cast<const ops::DenseAttention&>(op).scoring.cap != 0) return "it cannot cap scores";
  const DType type = in.front().tensor().type();
  int64_t largest = 0;
  for (const int i : factors) {
    if (type == DType::f32 || in[i].tensor().type() != type) {
      return "the factors should all be f16, or all bf16";
    }
    const int64_t size = in[i].shape()[3];
    if (size % chunk_halves != 0 || size > widest) {
      return formatted("a head size should be a multiple of {} up to {}, not {}", chunk_halves,
                       widest, size);
    }
    largest = std::max(largest, size);
  }
  return lack_of_shared_memory(in, shared_bytes(kernel_int(largest)));
}

constexpr int forward_factors[] = {Forward::q, Forward::k, Forward::v};

void run_tile_attention(const Forward& op, Inputs in, Outputs out, const Queue& queue) {
  const ChunkedFactors chunked(in, forward_factors);
  attend_on_tiles(queue, SurveyedAttention(op, chunked.operands(), queue).forward(out));
}

Objection object_to_tile_attention(const Operator& op, Inputs in) {
  return objection_to_heads(op, in, forward_factors, widest_tiled_head, tile_attention_bytes);
}

constexpr int tile_factors[] = {Backward::q, Backward::k, Backward::v, Backward::result_gradient};

void run_tile_backward(const Backward& op, Inputs in, Outputs out, const Queue& queue) {
  const ChunkedFactors chunked(in, tile_factors);
  differentiate_attention(op, chunked.operands(), out, queue, attention_gradients_in_tiles);
}

Objection object_to_tile_backward(const Operator& op, Inputs in) {
  return objection_to_heads(op, in, tile_factors, widest_tile_gradients, tile_gradients_bytes);
}

void run_paged_tiles(const ops::PagedAttention& op, Inputs in, Outputs out, const Queue& queue) {
  attend_in_splits(op, in, out, queue, splits_for_tiles, attend_by_tiles);
}

Objection object_to_paged_tiles(const Operator& op, Inputs in) {
  if (Objection refusal = refuse_tq4<ops::PagedAttention>(op, in)) return refusal;
  const PagedCall call = paged_call(static_cast<const ops::PagedAttention&>(op), in);
  if (fits_tiles(device_of(in).card(), call)) return {};
  return "it takes no f32 or latent cache, and no head too wide for the card's shared memory";
}

}  // namespace

void add_attention_tiles(Algorithms& all) {
  const auto add = [&](auto run, auto objection, bool batch_invariant) {
    const Numerics numerics = {
        .tag = "tiles", .batch_invariant = batch_invariant, .rounds_factors = true};
    all.push_back(gpu_algorithm("tiles", numerics, run));
    all.back().objection = objection;
    all.back().suits = has_matrix_units;
  };
  add(run_tile_attention, object_to_tile_attention, true);
  add(run_tile_backward, object_to_tile_backward, true);
  add(run_paged_tiles, object_to_paged_tiles, false);
}

}  // namespace sprat::gpu
