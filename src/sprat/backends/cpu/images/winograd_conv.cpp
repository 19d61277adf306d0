// Winograd's convolution, with a quarter of the multiplications. A block of tiles is transformed,
// meets the transformed filters in 36 matrix products, one for each point, and is transformed back.
#include <algorithm>

#include "sprat/backends/cpu/images/conv_call.h"
#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

template <class T>
class WinogradConv {
 public:
  explicit WinogradConv(const ConvCall<T>& call)
      : call_(call),
        shape_(call.shape),
        x_(interleaved(call.set, call.x)),
        zeros_(shape_.channels),
        down_(ceil_div(shape_.down.outputs(), winograd_outputs)),
        across_(ceil_div(shape_.across.outputs(), winograd_outputs)),
        strip_size_(shape_.group_channels() * call.kernels.strip_width),
        filter_step_(spaced(shape_.groups * call.group_strips() * strip_size_)),
        filters_(call.filters_as("winograd", [&] { return transformed_filters(); })) {}

  // With many blocks, each thread takes its own, which stay in its cache. With few, the threads
  // share each stage of a block, since a parallel_for within a task runs inline.
  void run() const {
    const int64_t band = call_.kernels.band_pixels;
    const int64_t tiles = shape_.items * down_ * across_;
    const int64_t bands = ceil_div(tiles, band);
    const int64_t few = ceil_div(tiles, block_tiles());
    const bool are_many = few >= thread_count();
    const int64_t blocks = are_many ? std::min(bands, round_up(few, thread_count())) : few;
    const auto convolve = [&](int64_t block) {
      const auto tile_at = [&](int64_t i) { return std::min(tiles, i * bands / blocks * band); };
      convolve_block(tile_at(block), tile_at(block + 1) - tile_at(block));
    };
    if (are_many) return parallel_for(blocks, convolve);
    for (int64_t block = 0; block < blocks; ++block) convolve(block);
  }

 private:
  // An odd number of cache lines, so that the 36 points do not compete for one set of the cache.
  static int64_t spaced(int64_t count) {
    constexpr int64_t line = 64 / sizeof(T);
    return (ceil_div(count, line) | 1) * line;
  }

  // Every block reads all the filters, so the farther they must come from, the larger it is.
  int64_t block_tiles() const {
    const int64_t bytes = filters_.bytes();
    return bytes < 1 << 20 ? 24 : bytes < 4 << 20 ? 36 : bytes < 16 << 20 ? 60 : 132;
  }

  Tensor transformed_filters() const {
    Tensor all = call_.new_filters(winograd_points * filter_step_);
    parallel_for(shape_.groups * call_.group_strips(), [&](int64_t strip) {
      const Scratch<T> taps(shape_.taps() * strip_size_);
      call_.pack_strip(strip, taps.get());
      call_.kernels.transform_filters(taps.get(), strip_size_, all.data<T>() + strip * strip_size_,
                                      filter_step_);
    });
    return all;
  }

  struct Tile {
    int64_t item;
    int64_t row;  // of its first output
    int64_t column;
  };

  Tile tile_at(int64_t index) const {
    return {index / across_ / down_, index / across_ % down_ * winograd_outputs,
            index % across_ * winograd_outputs};
  }

  void transform(const Tile& tile, T* points, int64_t point_step) const {
    const T* image = x_.data<T>() + tile.item * x_.stride(0);
    int64_t columns[winograd_side];
    for (int x = 0; x < winograd_side; ++x) columns[x] = shape_.across.source(tile.column + x);
    const T* pixels[winograd_points];
    for (int y = 0; y < winograd_side; ++y) {
      const int64_t row = shape_.down.source(tile.row + y);
      for (int x = 0; x < winograd_side; ++x) {
        pixels[y * winograd_side + x] =
            row < 0 || columns[x] < 0 ? zeros_.data()
                                      : image + row * x_.stride(2) + columns[x] * x_.stride(3);
      }
    }
    call_.kernels.transform_tile(pixels, shape_.channels, points, point_step);
  }

  void restore(const Tile& tile, const T* points, int64_t point_step) const {
    const int64_t height = shape_.down.outputs();
    const int64_t width = shape_.across.outputs();
    call_.kernels.restore_tile(
        points, point_step, shape_.filters, std::min<int64_t>(winograd_outputs, height - tile.row),
        std::min<int64_t>(winograd_outputs, width - tile.column), width,
        call_.targets((tile.item * height + tile.row) * width + tile.column, 0));
  }

  void convolve_block(int64_t first, int64_t tiles) const {
    const int64_t input_step = spaced(tiles * shape_.channels);
    const int64_t sum_step = spaced(tiles * shape_.filters);
    const Scratch<T> inputs(winograd_points * input_step);
    const Scratch<T> sums(winograd_points * sum_step);
    parallel_for(tiles, [&](int64_t i) {
      transform(tile_at(first + i), inputs.get() + i * shape_.channels, input_step);
    });
    parallel_for(winograd_points * shape_.groups, [&](int64_t task) {
      const int64_t point = task / shape_.groups;
      const int64_t group = task % shape_.groups;
      const T* strips =
          filters_.data<T>() + point * filter_step_ + group * call_.group_strips() * strip_size_;
      T* target = sums.get() + point * sum_step + group * shape_.group_filters();
      call_.kernels.multiply_windows(
          {strips,
           tiles,
           shape_.group_filters(),
           1,
           shape_.group_channels(),
           {target, shape_.filters}},
          {inputs.get() + point * input_step + group * shape_.group_channels(), shape_.channels});
    });
    parallel_for(tiles, [&](int64_t i) {
      restore(tile_at(first + i), sums.get() + i * shape_.filters, sum_step);
    });
  }

  const ConvCall<T>& call_;
  const ops::ConvShape& shape_;
  Tensor x_;
  std::vector<T> zeros_;
  int64_t down_;  // these two count the tiles of an image
  int64_t across_;
  int64_t strip_size_;
  int64_t filter_step_;
  Tensor filters_;  // [points][strips][channels][strip_width]
};

}  // namespace

Algorithm winograd_conv(const InstructionSet& set) {
  Algorithm algorithm =
      conv_algorithm(set, "winograd", [](const auto& call) { WinogradConv(call).run(); });
  algorithm.numerics.tag = "winograd, " + algorithm.numerics.tag;
  algorithm.objection = [](const Operator& op, Inputs in) {
    const auto fits = [](const ops::ConvAxis& axis) {
      return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const ops::ConvShape shape = conv_shape_of(op, in);
    return fits(shape.down) && fits(shape.across)
               ? Objection()
               : "it needs filters of 3 by 3, with a stride and a dilation of 1";
  };
  // The transforms must be shared by enough channels, and the filters, which grow fourfold, by
  // enough pixels. The batch does not count, since it must not change an item's bits.
  algorithm.suits = [](const Operator& op, Inputs in) {
    const ops::ConvShape shape = conv_shape_of(op, in);
    const bool frozen = static_cast<const ops::Conv2d&>(op).options.frozen;
    return std::min(shape.group_channels(), shape.group_filters()) >= 16 &&
           std::min(shape.down.outputs(), shape.across.outputs()) >= (frozen ? 12 : 24);
  };
  return algorithm;
}

}  // namespace sprat::cpu
