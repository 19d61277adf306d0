#include "sprat/backends/gpu/kernels/attention_gradients.h"

#include "sprat/backends/gpu/algorithms/dense_attention.h"
#include "sprat/backends/gpu/algorithms/tile_operands.h"

namespace sprat::gpu {
namespace {

using Backward = ops::FlashAttentionBackward;

template <void (*Gradients)(const Queue&, const AttentionBackwardCall&)>
void run_attention_backward(const Backward& op, Inputs in, Outputs out, const Queue& queue) {
  const SurveyedAttention surveyed(op, in, queue);
  const DenseAttentionCall& shared = surveyed.call();
  const Tensor summaries(DType::f32, {summaries_offset(shared, shared.items, 0), 2}, device_of(in));
  const Tensor& logs = in[Backward::log_sum_exp].tensor();
  const AttentionBackwardCall call = {
      shared,
      heads_view(in[Backward::result].tensor()),
      heads_view(in[Backward::result_gradient].tensor()),
      {logs.data<void>(), Element::f32, logs.stride(0), logs.stride(1), logs.stride(2)},
      summaries.data<QuerySummary>(),
      out[Backward::q].data<void>(),
      out[Backward::k].data<void>(),
      out[Backward::v].data<void>()};
  summarise_queries(queue, call);
  Gradients(queue, call);
}

constexpr int tile_factors[] = {Backward::q, Backward::k, Backward::v, Backward::result_gradient};

void run_tile_backward(const Backward& op, Inputs in, Outputs out, const Queue& queue) {
  const ChunkedFactors chunked(in, tile_factors);
  run_attention_backward<attention_gradients_in_tiles>(op, chunked.operands(), out, queue);
}

Objection object_to_tile_backward(const Operator& op, Inputs in) {
  return objection_to_heads(op, in, tile_factors, widest_tile_gradients, tile_gradients_bytes);
}

}  // namespace

void add_attention_gradients(Algorithms& all) {
  all.push_back(gpu_algorithm(run_attention_backward<attention_gradients_in_floats>));
  Algorithm& tiles = all.emplace_back(
      gpu_algorithm("tiles", {.tag = "tiles", .rounds_factors = true}, run_tile_backward));
  tiles.objection = object_to_tile_backward;
  tiles.suits = has_matrix_units;
}

}  // namespace sprat::gpu
