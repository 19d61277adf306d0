#include "sprat/backends/gpu/algorithms/dense_attention.h"

#include <algorithm>

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/float_attention.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

IndexView index_view(const Operand& input) {
  if (!input.present()) return {};
  return {input.data<int32_t>(), input.tensor().stride(0), kernel_int(input.shape()[0])};
}

void run_float_attention(const ops::FlashAttention& op, Inputs in, Outputs out,
                         const Queue& queue) {
  attend_in_floats(queue, SurveyedAttention(op, in, queue).forward(out));
}

void run_float_backward(const ops::FlashAttentionBackward& op, Inputs in, Outputs out,
                        const Queue& queue) {
  differentiate_attention(op, in, out, queue, attention_gradients_in_floats);
}

}  // namespace

HeadsView heads_view(const Tensor& tensor) {
  return {tensor.data<void>(), element_of(tensor.type()), tensor.stride(0),
          tensor.stride(1),    tensor.stride(2),          tensor.stride(3)};
}

SurveyedAttention::SurveyedAttention(const ops::DenseAttention& op, Inputs in, const Queue& queue) {
  using Op = ops::DenseAttention;
  const Shape& q = in[Op::q].shape();
  const Shape& v = in[Op::v].shape();
  if (in[Op::starts].present() && in[Op::starts].shape()[0] == 0) {
    fail(Fault::argument, "{}: starts should rise from 0 to {}, not be empty", op.name(), q[1]);
  }
  call_ = {.q = heads_view(in[Op::q].tensor()),
           .k = heads_view(in[Op::k].tensor()),
           .v = heads_view(in[Op::v].tensor()),
           .starts = index_view(in[Op::starts]),
           .head_map = index_view(in[Op::head_map]),
           .items = kernel_int(q[0]),
           .queries = kernel_int(q[1]),
           .keys = kernel_int(v[1]),
           .heads = kernel_int(q[2]),
           .key_heads = kernel_int(v[2]),
           .size = kernel_int(q[3]),
           .value_size = kernel_int(v[3]),
           .scale = op.scoring.scale,
           .cap = op.scoring.cap,
           .window = kernel_int(q[1] - op.scoring.first_seen(q[1] - 1)),
           .causal = op.causal,
           .finding = queue.finding};
  if (in[Op::mask].present()) {
    call_.mask = mask_view(in[Op::mask].tensor().expanded({q[0], q[2], q[1], v[1]}));
  }
  survey_attention(queue, call_);
}

MaskView SurveyedAttention::mask_view(const Tensor& mask) {
  const int items = mask.stride(0) == 0 ? std::min(call_.items, 1) : call_.items;
  const int heads = mask.stride(1) == 0 ? std::min(call_.heads, 1) : call_.heads;
  tile_kinds_ =
      Tensor(DType::i8,
             {items, heads, ceil_div(call_.queries, mask_tile), ceil_div(call_.keys, mask_tile)},
             mask.device());
  return {.data = mask.data<void>(),
          .type = element_of(mask.type()),
          .item_stride = mask.stride(0),
          .head_stride = mask.stride(1),
          .query_stride = mask.stride(2),
          .key_stride = mask.stride(3),
          .lowest = lowest_value(mask.type()),
          .kinds = tile_kinds_.data<TileKind>(),
          .distinct_items = items,
          .distinct_heads = heads};
}

void differentiate_attention(const ops::FlashAttentionBackward& op, Inputs in, Outputs out,
                             const Queue& queue,
                             void (*gradients)(const Queue&, const AttentionBackwardCall&)) {
  using Backward = ops::FlashAttentionBackward;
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
  gradients(queue, call);
}

void add_dense_attention(Algorithms& all) {
  all.push_back(gpu_algorithm(run_float_backward));
  all.push_back(gpu_algorithm(run_float_attention));
}

}  // namespace sprat::gpu
