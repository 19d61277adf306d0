#include "sprat/backends/gpu/kernels/attention_gradients.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/algorithms/dense_attention.h"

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

}  // namespace

void add_attention_gradients(Algorithms& all) {
  all.push_back(gpu_algorithm(run_attention_backward<attention_gradients_in_floats>));
}

}  // namespace sprat::gpu
