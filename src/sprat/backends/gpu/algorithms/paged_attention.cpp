#include "sprat/backends/gpu/algorithms/paged_attention.h"

namespace sprat::gpu {
namespace {

PagedCache cache_of(const KvLayout& layout, const Operand& pages) {
  return {.type = element_of(layout.stored()),
          .pages = pages.data<void>(),
          .page_count = kernel_int(pages.shape()[0]),
          .heads = kernel_int(layout.heads),
          .head_size = kernel_int(layout.head_size),
          .value_size = kernel_int(layout.value_size()),
          .value_stride = kernel_int(layout.value_stride()),
          .latent = layout.latent(),
          .key_elements = kernel_int(layout.key_elements()),
          .value_elements = kernel_int(layout.value_elements()),
          .scale_groups = kernel_int(layout.scale_groups()),
          .head_elements = kernel_int(layout.head_elements())};
}

void run_store(const ops::RotateAndStore& op, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::RotateAndStore;
  const Operand& rotations = in[Op::rotations];
  rotate_and_store(queue, {.cache = cache_of(op.layout, in[Op::cache]),
                           .queries = in[Op::queries].data<float>(),
                           .keys = in[Op::keys].data<float>(),
                           .values = in[Op::values].data<float>(),
                           .rotations = rotations.data<float>(),
                           .slots = in[Op::slots].data<int32_t>(),
                           .result = out[0].data<float>(),
                           .tokens = out[0].shape()[0],
                           .query_heads = kernel_int(out[0].shape()[1] / op.layout.head_size),
                           .pairs = rotations.present() ? kernel_int(rotations.shape()[2]) : 0,
                           .finding = queue.finding});
}

void run_paged_lanes(const ops::PagedAttention& op, Inputs in, Outputs out, const Queue& queue) {
  attend_in_splits(op, in, out, queue, splits_for_lanes, attend_by_lanes);
}

}  // namespace

PagedCall paged_call(const ops::PagedAttention& op, Inputs in) {
  using Op = ops::PagedAttention;
  return {.cache = cache_of(op.layout, in[Op::cache]),
          .queries = in[Op::queries].data<float>(),
          .positions = in[Op::positions].data<int32_t>(),
          .sequences = in[Op::sequences].data<int32_t>(),
          .page_table = in[Op::page_table].data<int32_t>(),
          .sinks = in[Op::sinks].data<float>(),
          .slopes = in[Op::slopes].data<float>(),
          .tokens = kernel_int(in[Op::queries].shape()[0]),
          .query_heads = kernel_int(in[Op::queries].shape()[1] / op.layout.head_size),
          .table_rows = kernel_int(in[Op::page_table].shape()[0]),
          .table_width = kernel_int(in[Op::page_table].shape()[1]),
          .scale = op.scoring.scale,
          .cap = op.scoring.cap,
          // No position lies beyond this, so a longer window hides nothing more.
          .window = static_cast<int>(std::min<int64_t>(op.scoring.window, INT32_MAX))};
}

void attend_in_splits(const ops::PagedAttention& op, Inputs in, Outputs out, const Queue& queue,
                      int (*count_splits)(const Card&, const PagedCall&),
                      void (*attend)(const Queue&, const PagedCall&)) {
  PagedCall call = paged_call(op, in);
  call.result = out[0].data<float>();
  call.finding = queue.finding;
  call.splits = count_splits(*queue.card, call);
  const Tensor partials(DType::f32, {call.splits > 1 ? call.partial_floats() : 0}, device_of(in));
  call.partials = partials.data<float>();
  attend(queue, call);
  merge_splits(queue, call);
}

void add_paged_attention(Algorithms& all) {
  all.push_back(gpu_algorithm(run_store));
  all.back().objection = refuse_tq4<ops::RotateAndStore>;
  // The number of splits follows that of the tokens.
  all.push_back(gpu_algorithm("simt", {.tag = "simt", .batch_invariant = false}, run_paged_lanes));
  all.back().objection = refuse_tq4<ops::PagedAttention>;
}

}  // namespace sprat::gpu
