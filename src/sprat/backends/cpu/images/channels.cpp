// ScaleChannels and JoinChannels.
#include "sprat/ops/channels.h"

#include <algorithm>

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/images/layouts.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

template <class T>
void scale_images(const InstructionSet& set, const ops::ScaleChannels& op, Inputs in, Outputs out) {
  using Op = ops::ScaleChannels;
  const Tensor x = interleaved(set, in[Op::x].tensor());
  const InterleavedResult result(set, ops::stored_images(out[0], op.channels_last));
  const Tensor addend =
      in[Op::addend].present() ? interleaved(set, in[Op::addend].tensor()) : Tensor();
  const std::vector<T> scales = values_of<T>(in[Op::scale]);
  const std::vector<T> shifts = values_of<T>(in[Op::shift]);

  const int64_t channels = x.shape()[1];
  const int64_t pixels = x.shape()[2] * x.shape()[3];
  const int64_t run = rows_per_task(channels);
  const int64_t runs = ceil_div(pixels, run);
  parallel_for(x.shape()[0] * runs, [&](int64_t task) {
    const int64_t item = task / runs;
    const auto of_item = [&](const std::vector<T>& all) {
      return all.empty() ? nullptr : &all[item * channels % all.size()];
    };
    const int64_t first = item * pixels + task % runs * run;
    const PixelTargets<T> targets = {result.images.data<T>(),
                                     channels,
                                     of_item(shifts),
                                     addend.data<T>(),
                                     addend.defined() ? pixel_step(addend) : 0,
                                     op.rectifier};
    image_kernels<T>(set).scale_pixels(x.data<T>() + first * pixel_step(x), pixel_step(x),
                                       of_item(scales), std::min(run, (item + 1) * pixels - first),
                                       channels, targets.from(first, 0));
  });
  result.finish();
}

void join_images(const InstructionSet& set, const ops::JoinChannels& op, Inputs in, Outputs out) {
  for (size_t i = 0; const Tensor& part : op.parts(in, out))
    copy_images(set, in[i++].tensor(), part);
}

}  // namespace

Algorithm simd_scale_channels(const InstructionSet& set) {
  return image_algorithm(set, "simd", scale_images<float>, scale_images<double>);
}

Algorithm simd_join_channels(const InstructionSet& set) {
  return image_algorithm(set, "simd", join_images, join_images);
}

}  // namespace sprat::cpu
