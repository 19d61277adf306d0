#include "sprat/backends/cpu/images/layouts.h"

#include <cstring>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/sizes.h"

namespace sprat::cpu {
namespace {

bool rows_are_even(const Tensor& images) {
  return images.shape()[2] == 1 || images.stride(2) == images.shape()[3] * images.stride(3);
}

// Some pixels of an image, by its channels.
struct PixelRun {
  PixelRun(const Tensor& of, int64_t item, int64_t row, int64_t column)
      : images(of), offset(item * of.stride(0) + row * of.stride(2) + column * of.stride(3)) {}

  Matrix floats() const { return matrix_at(images, offset, images.stride(3), images.stride(1)); }

  const Tensor& images;
  int64_t offset;
};

template <class T>
void copy_pixels(const PixelRun& from, const PixelRun& to, int64_t pixels) {
  const Tensor& source = from.images;
  const Tensor& target = to.images;
  for (int64_t channel = 0; channel < source.shape()[1]; ++channel) {
    const T* first = source.data<T>() + from.offset + channel * source.stride(1);
    T* place = target.data<T>() + to.offset + channel * target.stride(1);
    for (int64_t i = 0; i < pixels; ++i) place[i * target.stride(3)] = first[i * source.stride(3)];
  }
}

}  // namespace

Tensor new_interleaved(DType type, const Shape& shape) {
  return ops::channels_first(Tensor(type, {shape[0], shape[2], shape[3], shape[1]}));
}

int64_t pixel_step(const Tensor& interleaved) {
  const Shape& shape = interleaved.shape();
  return interleaved.stride(shape[3] > 1 ? 3 : shape[2] > 1 ? 2 : 0);
}

bool is_interleaved(const Tensor& images) {
  const Shape& shape = images.shape();
  const auto steps_by = [&](size_t dimension, int64_t step) {
    return shape[dimension] == 1 || images.stride(dimension) == step;
  };
  const int64_t step = pixel_step(images);
  return steps_by(1, 1) && steps_by(2, shape[3] * step) && steps_by(0, shape[2] * shape[3] * step);
}

void copy_images(const InstructionSet& set, const Tensor& from, const Tensor& to) {
  const Shape& shape = from.shape();
  if (shape.count() == 0) return;
  const bool joins_rows = rows_are_even(from) && rows_are_even(to);
  const int64_t rows = joins_rows ? 1 : shape[2];
  const int64_t length = shape[2] * shape[3] / rows;
  const int64_t run = round_up(rows_per_task(shape[1]), 16);
  const int64_t runs = ceil_div(length, run);
  const auto copy_run = [&](int64_t index) {
    const int64_t item = index / runs / rows;
    const int64_t first = index % runs * run;
    const PixelRun source(from, item, index / runs % rows, first);
    const PixelRun target(to, item, index / runs % rows, first);
    const int64_t pixels = std::min(run, length - first);
    if (from.type() == DType::f64) return copy_pixels<double>(source, target, pixels);
    if (shape[1] < 8) return copy_pixels<float>(source, target, pixels);
    set.floats->copy_matrix(source.floats(), target.floats(), pixels, shape[1]);
  };
  parallel_ranges(shape[0] * rows * runs, std::max<int64_t>(1, run / length),
                  [&](int64_t first, int64_t end) {
                    for (int64_t index = first; index < end; ++index) copy_run(index);
                  });
}

Tensor interleaved(const InstructionSet& set, const Tensor& images) {
  if (!images.defined() || is_interleaved(images)) return images;
  Tensor copy = new_interleaved(images.type(), images.shape());
  copy_images(set, images, copy);
  return copy;
}

Tensor padded(const InstructionSet& set, const Tensor& images, const ops::ConvShape& shape) {
  const ops::ConvAxis& down = shape.down;
  const ops::ConvAxis& across = shape.across;
  const int64_t height = down.padded_size();
  const int64_t width = across.padded_size();
  if (height == down.size && width == across.size) return interleaved(set, images);

  Tensor all =
      new_interleaved(images.type(), images.shape().with_size(2, height).with_size(3, width));
  copy_images(set, images,
              all.narrowed(2, down.before, down.size).narrowed(3, across.before, across.size));
  const int64_t bytes = images.shape()[1] * size_of(images.type());
  parallel_for(shape.items, [&](int64_t item) {
    const auto pixel = [&](int64_t y, int64_t x) {
      return all.data<std::byte>() + ((item * height + y) * width + x) * bytes;
    };
    const auto fill = [&](int64_t y, int64_t first, int64_t end) {
      for (int64_t x = first; x < end; ++x) {
        if (down.mode == ops::PaddingMode::zeros) {
          std::memset(pixel(y, x), 0, bytes);
        } else {
          std::memcpy(pixel(y, x),
                      pixel(down.before + down.source(y), across.before + across.source(x)), bytes);
        }
      }
    };
    for (int64_t y = 0; y < height; ++y) {
      const bool is_inside = y >= down.before && y < down.before + down.size;
      fill(y, 0, is_inside ? across.before : width - across.after);
      fill(y, width - across.after, width);
    }
  });
  return all;
}

}  // namespace sprat::cpu
