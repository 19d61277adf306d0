#include <algorithm>

#include "sprat/backends/gpu/kernels/attention_gradients.h"
#include "sprat/backends/gpu/kernels/float_attention.h"
#include "sprat/backends/vulkan/launch.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {

static Arguments members_of(const HeadsView& view) {
  return {view.data,       view.type,        view.item_stride,
          view.row_stride, view.head_stride, view.column_stride};
}

static Arguments members_of(const MaskView& mask) {
  return {mask.data,           mask.kinds,         mask.type,       mask.item_stride,
          mask.head_stride,    mask.query_stride,  mask.key_stride, mask.lowest,
          mask.distinct_items, mask.distinct_heads};
}

static Arguments members_of(const IndexView& indices) {
  return {indices.data, indices.stride, indices.count};
}

namespace {

static_assert(mask_tile == 64, "as in squares.glsl");

Arguments attention_arguments(const DenseAttentionCall& call) {
  return {call.q,          call.k,       call.v,    call.mask,   call.starts,    call.head_map,
          call.items,      call.queries, call.keys, call.heads,  call.key_heads, call.size,
          call.value_size, call.scale,   call.cap,  call.window, call.causal};
}

Arguments gradient_arguments(const AttentionBackwardCall& call) {
  Arguments arguments = attention_arguments(call);
  arguments.add_all(call.result, call.log_sum_exp, call.result_gradient, call.summaries,
                    call.q_gradient, call.k_gradient, call.v_gradient);
  return arguments;
}

// One for each tile of rows, and each 64 of its columns.
int64_t attention_groups(int64_t heads_of_items, int rows, int columns) {
  return heads_of_items * ceil_div(rows, mask_tile) * ceil_div(std::max(columns, 1), mask_tile);
}

}  // namespace

void survey_attention(const Queue& queue, const DenseAttentionCall& call) {
  const Arguments arguments = attention_arguments(call);
  launch_items(queue, {"check_starts"}, call.starts.count, arguments);
  if (call.mask.data == nullptr) return;
  const int64_t planes = int64_t{call.mask.distinct_items} * call.mask.distinct_heads;
  launch_groups(queue, {"classify_tiles", {}, mask_tile},
                planes * ceil_div(call.queries, mask_tile) * ceil_div(call.keys, mask_tile),
                arguments);
}

void attend_in_floats(const Queue& queue, const AttentionForwardCall& call) {
  Arguments arguments = attention_arguments(call);
  arguments.add_all(HeadsView{call.result}, HeadsView{call.log_sum_exp});
  launch_groups(queue, {"flash_attention"},
                attention_groups(int64_t{call.items} * call.heads, call.queries, call.value_size),
                arguments);
}

void summarise_queries(const Queue& queue, const AttentionBackwardCall& call) {
  launch_items(queue, {"summarise_queries", {}, mask_tile}, summaries_offset(call, call.items, 0),
               gradient_arguments(call));
}

void attention_gradients_in_floats(const Queue& queue, const AttentionBackwardCall& call) {
  const int64_t items = call.items;
  const int widest = std::max(call.size, call.value_size);
  const Arguments arguments = gradient_arguments(call);
  launch_groups(queue, {"query_gradients"},
                attention_groups(items * call.heads, call.queries, call.size), arguments);
  launch_groups(queue, {"key_gradients"},
                attention_groups(items * call.key_heads, call.keys, widest), arguments);
}

}  // namespace sprat::gpu
