#include "sprat/backends/gpu/algorithms/paged_attention.h"

namespace sprat::gpu {
namespace {

int narrow(int64_t size) { return static_cast<int>(std::min<int64_t>(size, INT32_MAX)); }

PagedCache cache_of(const KvLayout& layout, const Operand& pages) {
  return {.type = element_of(layout.stored()),
          .pages = pages.data<void>(),
          .page_count = narrow(pages.shape()[0]),
          .heads = narrow(layout.heads),
          .head_size = narrow(layout.head_size),
          .value_size = narrow(layout.value_size()),
          .value_stride = narrow(layout.value_stride()),
          .latent = layout.latent(),
          .key_elements = narrow(layout.key_elements()),
          .value_elements = narrow(layout.value_elements()),
          .scale_groups = narrow(layout.scale_groups()),
          .head_elements = narrow(layout.head_elements())};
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
                           .query_heads = narrow(out[0].shape()[1] / op.layout.head_size),
                           .pairs = rotations.present() ? narrow(rotations.shape()[2]) : 0,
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
          .tokens = narrow(in[Op::queries].shape()[0]),
          .query_heads = narrow(in[Op::queries].shape()[1] / op.layout.head_size),
          .table_rows = narrow(in[Op::page_table].shape()[0]),
          .table_width = narrow(in[Op::page_table].shape()[1]),
          .scale = op.scoring.scale,
          .cap = op.scoring.cap,
          .window = narrow(op.scoring.window)};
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
