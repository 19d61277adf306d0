#include "sprat/backends/gpu/algorithms/dense_attention.h"

#include <algorithm>

#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

IndexView index_view(const Operand& input) {
  if (!input.present()) return {};
  return {input.data<int32_t>(), input.tensor().stride(0), kernel_int(input.shape()[0])};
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

ChunkedFactors::ChunkedFactors(Inputs in, std::span<const int> factors)
    : copies_(in.size()), operands_(in.begin(), in.end()) {
  for (const int i : factors) {
    if (has_whole_chunks(in[i].tensor())) continue;
    operands_[i] = copies_[i] = contiguous_copy(in[i].tensor());
  }
}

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

}  // namespace sprat::gpu
