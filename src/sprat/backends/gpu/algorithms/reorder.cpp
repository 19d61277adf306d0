#include "sprat/ops/reorder.h"

#include <algorithm>

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/copy.h"
#include "sprat/backends/gpu/kernels/folding.h"

namespace sprat::gpu {
namespace {

static_assert(CopyCall::rank == Shape::max_rank);

// As few as will do, in the order that CopyCall asks for.
std::vector<CopyAxis> copy_axes(const Tensor& from, const Tensor& to) {
  std::vector<CopyAxis> all;
  for (size_t i = 0; i < to.shape().rank(); ++i) {
    if (to.shape()[i] != 1) all.push_back({to.shape()[i], from.stride(i), to.stride(i)});
  }
  std::ranges::sort(all, {}, &CopyAxis::to_stride);
  std::vector<CopyAxis> merged;
  for (const CopyAxis& axis : all) {
    CopyAxis* inner = merged.empty() ? nullptr : &merged.back();
    if (inner != nullptr && axis.from_stride == inner->size * inner->from_stride &&
        axis.to_stride == inner->size * inner->to_stride) {
      inner->size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.size() > 2 && merged[0].from_stride > 1) {
    std::ranges::sort(std::span(merged).subspan(1), {}, &CopyAxis::from_stride);
  }
  return merged;
}

void run_copy(const ops::Copy&, Inputs in, Outputs, const Queue& queue) {
  const Tensor& from = in[ops::Copy::from].tensor();
  const Tensor& to = in[ops::Copy::to].tensor();
  const auto moved_as = [](DType type) {
    return element_of(type == DType::i32 ? DType::f32 : type);
  };
  CopyCall call = {.from = from.data<void>(),
                   .to = to.data<void>(),
                   .from_type = moved_as(from.type()),
                   .to_type = moved_as(to.type())};
  std::ranges::copy(copy_axes(from, to), call.axes);
  copy_elements(queue, call);
}

FoldingCall folding_call(const ops::Folding& folding, Inputs in, Outputs out) {
  return {.from = in[0].data<void>(),
          .to = out[0].data<void>(),
          .from_type = element_of(in[0].tensor().type()),
          .to_type = element_of(out[0].type()),
          .items = folding.items,
          .height = folding.height,
          .width = folding.width,
          .folded_height = folding.bands * folding.tile_height(),
          .slices = folding.slices,
          .tile_width = folding.tile_width(),
          .item_stride = folding.start(1, 0, 0),
          .slice_stride = folding.start(0, 0, 1)};
}

void run_fold(const ops::Fold& op, Inputs in, Outputs out, const Queue& queue) {
  fold(queue, folding_call(op.folding, in, out));
}

void run_unfold(const ops::Unfold& op, Inputs in, Outputs out, const Queue& queue) {
  unfold(queue, folding_call(op.folding, in, out));
}

void run_last_token(const ops::LastToken& op, Inputs in, Outputs out, const Queue& queue) {
  FoldingCall call = folding_call(op.folding, in, out);
  call.lengths = in[ops::LastToken::lengths].data<int32_t>();
  unfold(queue, call);
}

}  // namespace

Tensor contiguous_copy(const Tensor& tensor) {
  Tensor copy(tensor.type(), tensor.shape(), tensor.device());
  const Operand in[] = {tensor, copy};
  run_copy({}, in, {}, device_of(in).queue());
  return copy;
}

void add_reorders(Algorithms& all) {
  all.push_back(gpu_algorithm(run_copy));
  all.push_back(gpu_algorithm(run_fold));
  all.push_back(gpu_algorithm(run_unfold));
  all.push_back(gpu_algorithm(run_last_token));
}

}  // namespace sprat::gpu
