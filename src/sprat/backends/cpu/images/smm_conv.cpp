// Convolution by scalar-matrix multiplication (Ofir and Ben-Artzi, CVPR Workshops 2022). For each
// channel and each column of the filters, one strip of the image is copied, as high as the padded
// image and as wide as the result. Each row of a filter then meets a contiguous window of that
// strip, which is added, times one weight, to the filter's plane of the result.
#include <algorithm>

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/images/layouts.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

// Its rows are sorted by their remainders after the stride, which keeps windows contiguous.
template <class T>
class ImageStrip {
 public:
  explicit ImageStrip(const ops::ConvShape& shape)
      : down_(shape.down),
        across_(shape.across),
        columns_(across_.outputs()),
        phase_rows_(ceil_div(down_.padded_size(), down_.stride)),
        values_(std::min<int64_t>(down_.stride, down_.padded_size()) * phase_rows_ *
                std::ssize(columns_)) {
    for (int64_t tap = 0; tap < down_.taps; ++tap) windows_.push_back(row(tap * down_.dilation));
  }

  void fill(const Tensor& x, int64_t item, int64_t channel, int64_t tap) {
    for (int64_t i = 0; int64_t& column : columns_) column = across_.source(i++, tap);
    const T* plane = x.data<T>() + item * x.stride(0) + channel * x.stride(1);
    for (int64_t y = 0; y < down_.padded_size(); ++y) {
      const int64_t source = down_.source(y);
      std::ranges::transform(columns_, row(y), [&](int64_t column) {
        return source < 0 || column < 0 ? 0 : plane[source * x.stride(2) + column * x.stride(3)];
      });
    }
  }

  /// One for each row of a filter.
  const T* const* windows() const { return windows_.data(); }

 private:
  T* row(int64_t y) const {
    return values_.get() +
           (y % down_.stride * phase_rows_ + y / down_.stride) * std::ssize(columns_);
  }

  const ops::ConvAxis& down_;
  const ops::ConvAxis& across_;
  std::vector<int64_t> columns_;
  int64_t phase_rows_;
  Scratch<T> values_;
  std::vector<const T*> windows_;
};

// Adds the products of some filters of one group to their planes, which are contiguous.
template <class T>
void add_scaled_windows(const WideKernels<T>& kernels, const ops::ConvShape& shape, Inputs in,
                        int64_t item, int64_t first, int64_t end, T* planes) {
  const Tensor& weight = in[ops::Conv2d::weight].tensor();
  const int64_t first_channel = first / shape.group_filters() * shape.group_channels();
  const int64_t pixels = shape.pixels();
  ImageStrip<T> strip(shape);
  std::vector<T> scalars(shape.down.taps);
  for (int64_t c = 0; c < shape.group_channels(); ++c) {
    for (int64_t tap = 0; tap < shape.across.taps; ++tap) {
      strip.fill(in[ops::Conv2d::x].tensor(), item, first_channel + c, tap);
      for (int64_t filter = first; filter < end; ++filter) {
        const T* column = weight.data<T>() + filter * weight.stride(0) + c * weight.stride(1) +
                          tap * weight.stride(3);
        for (int64_t i = 0; T & scalar : scalars) scalar = column[i++ * weight.stride(2)];
        kernels.add_windows(strip.windows(), scalars.data(), shape.down.taps, pixels,
                            planes + filter * pixels);
      }
    }
  }
}

template <class T>
void convolve_by_scalars(const InstructionSet& set, const ops::Conv2d& op, Inputs in, Outputs out) {
  const ops::ConvShape shape = op.shape(in);
  const WideKernels<T>& kernels = image_kernels<T>(set);
  const Tensor result = op.images(out);
  const Tensor sums = result.contiguous() ? result : Tensor(result.type(), result.shape());
  const Operand& bias = in[ops::Conv2d::bias];
  const Operand& addend = in[ops::Conv2d::addend];
  if (addend.present()) copy_images(set, addend.tensor(), sums);

  // Each task copies the strips for itself, so it takes as many filters as leave no thread idle.
  const int64_t pixels = shape.pixels();
  const int64_t each = shape.group_filters();
  const int64_t parts = std::min(
      each, std::max(ceil_div(each, 32), ceil_div(thread_count(), shape.items * shape.groups)));
  parallel_for(shape.items * shape.groups * parts, [&](int64_t task) {
    const int64_t item = task / parts / shape.groups;
    const int64_t start = task / parts % shape.groups * each;
    const int64_t first = start + task % parts * each / parts;
    const int64_t end = start + (task % parts + 1) * each / parts;
    T* planes = sums.data<T>() + item * shape.filters * pixels;
    if (!addend.present()) std::fill(planes + first * pixels, planes + end * pixels, T{});
    add_scaled_windows(kernels, shape, in, item, first, end, planes);
    for (int64_t filter = first; filter < end; ++filter) {
      const T shift = bias.present() ? bias.data<T>()[filter * bias.tensor().stride(0)] : 0;
      kernels.rectify(op.options.rectifier, shift, pixels, planes + filter * pixels);
    }
  });
  if (!result.contiguous()) copy_images(set, sums, result);
}

}  // namespace

Algorithm smm_conv(const InstructionSet& set) {
  Algorithm algorithm =
      image_algorithm(set, "smm", convolve_by_scalars<float>, convolve_by_scalars<double>);
  algorithm.numerics.tag = "smm, " + algorithm.numerics.tag;
  return algorithm;
}

}  // namespace sprat::cpu
