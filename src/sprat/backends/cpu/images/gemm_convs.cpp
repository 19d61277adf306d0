// Convolution as a product of the filters with a matrix that has each pixel's window as a row.
// `gemm` builds that matrix (im2col), a block at a time. `implicit_gemm` only works out where each
// of its parts lies (arXiv:1907.02129), and `implicit_precomp_gemm` looks that up in a table that
// is made once for each shape.
#include <algorithm>
#include <utility>

#include "sprat/backends/cpu/blocked_product.h"
#include "sprat/backends/cpu/images/conv_call.h"
#include "sprat/backends/cpu/images/image_algorithms.h"

namespace sprat::cpu {
namespace {

// For each tap of some pixels of a result, the index of the input's pixel, or -1 for zeros.
void find_sources(const ops::ConvShape& shape, int64_t first, int64_t count, int64_t* sources) {
  const int64_t width = shape.across.outputs();
  for (int64_t pixel = first; pixel < first + count; ++pixel) {
    const int64_t y = pixel / width;
    const int64_t x = pixel % width;
    for (int64_t i = 0; i < shape.down.taps; ++i) {
      const int64_t row = shape.down.source(y, i);
      for (int64_t j = 0; j < shape.across.taps; ++j) {
        const int64_t column = shape.across.source(x, j);
        *sources++ = row < 0 || column < 0 ? -1 : row * shape.across.size + column;
      }
    }
  }
}

// The addresses of the channels that each tap of a block's pixels meets.
template <class T>
class TapFinder {
 public:
  /// `table` may be null, or else is what find_sources() gives for a whole result.
  TapFinder(const ConvCall<T>& call, const int64_t* table)
      : shape_(call.shape),
        table_(table),
        x_(interleaved(call.set, call.x)),
        zeros_(shape_.group_channels()) {}

  Scratch<const T*> taps_of(const ConvBlock& block) const {
    const int64_t taps = shape_.taps();
    const int64_t each = shape_.pixels();
    const int64_t step = pixel_step(x_);
    Scratch<const T*> addresses(block.pixels * taps);
    const Scratch<int64_t> found(table_ != nullptr ? 0 : block.pixels * taps);
    for (int64_t done = 0, count = 0; done < block.pixels; done += count) {
      const int64_t item = (block.first_pixel + done) / each;
      const int64_t first = (block.first_pixel + done) % each;
      count = std::min(block.pixels - done, each - first);
      if (table_ == nullptr) find_sources(shape_, first, count, found.get());
      const int64_t* sources = table_ != nullptr ? table_ + first * taps : found.get();
      const T* image = x_.data<T>() + item * x_.stride(0) + block.group * shape_.group_channels();
      std::transform(sources, sources + count * taps, addresses.get() + done * taps,
                     [&](int64_t i) { return i < 0 ? zeros_.data() : image + i * step; });
    }
    return addresses;
  }

 private:
  const ops::ConvShape& shape_;
  const int64_t* table_;
  Tensor x_;
  std::vector<T> zeros_;
};

template <class T>
void convolve_by_columns(const ConvCall<T>& call) {
  const TapFinder<T> finder(call, nullptr);
  const Tensor strips = call.strips();
  const int64_t channels = call.shape.group_channels();
  const int64_t taps = call.shape.taps();
  call.for_each_block(call.kernels.band_pixels, taps * channels, [&](const ConvBlock& block) {
    const Scratch<const T*> addresses = finder.taps_of(block);
    const Scratch<T> matrix(block.pixels * taps * channels);
    for (int64_t i = 0; i < block.pixels * taps; ++i) {
      std::copy_n(addresses.get()[i], channels, matrix.get() + i * channels);
    }
    call.for_each_product(strips, block, [&](FilterProduct<T> product) {
      product.depth *= std::exchange(product.taps, 1);
      call.kernels.multiply_windows(product, {matrix.get(), product.depth});
    });
  });
}

template <class T>
void convolve_implicitly(const ConvCall<T>& call, const int64_t* table) {
  const TapFinder<T> finder(call, table);
  const Tensor strips = call.strips();
  const auto convolve = [&](const ConvBlock& block) {
    const Scratch<const T*> addresses = finder.taps_of(block);
    call.for_each_product(strips, block, [&](const FilterProduct<T>& product) {
      call.kernels.multiply_taps(product, addresses.get());
    });
  };
  call.for_each_block(call.kernels.band_pixels, call.shape.group_channels(), convolve);
}

// For filters of one tap, the planes of an image are that matrix already, transposed.
bool is_product_of_planes(const ops::Conv2d& op, Inputs in, Outputs out) {
  const ops::ConvShape shape = op.shape(in);
  const auto is_identity = [](const ops::ConvAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padded_size() == axis.size;
  };
  return is_identity(shape.down) && is_identity(shape.across) && shape.groups == 1 &&
         shape.items > 0 && shape.pixels() >= 16 && out[0].type() == DType::f32 &&
         !op.options.channels_last && op.options.rectifier == Rectifier::none &&
         !in[op.addend].present() && std::ranges::all_of(in, [](const Operand& input) {
           return !input.present() || input.tensor().contiguous();
         });
}

void multiply_planes(const InstructionSet& set, const ops::ConvShape& shape, Inputs in,
                     Outputs out) {
  using Op = ops::Conv2d;
  const Shape result = {shape.items, shape.filters, shape.pixels()};
  const Tensor weight = in[Op::weight].tensor().reshaped({shape.filters, shape.channels});
  BlockedProduct product = {.a = weight.expanded(result.with_size(2, shape.channels)),
                            .b = in[Op::x].tensor().reshaped(result.with_size(1, shape.channels)),
                            .result = out[0].reshaped(result)};
  if (in[Op::bias].present()) {
    product.bias = in[Op::bias].tensor().reshaped({shape.filters, 1}).expanded(result);
  }
  multiply_in_blocks(*set.floats, usual_gemm_block, product);
}

}  // namespace

Algorithm gemm_conv(const InstructionSet& set) {
  Algorithm algorithm =
      conv_algorithm(set, "gemm", [](const auto& call) { convolve_by_columns(call); });
  algorithm.prepare = [set, general = algorithm.prepare](const Operator& op, Inputs types) {
    return [set, conv = static_cast<const ops::Conv2d&>(op), by_columns = general(op, types)](
               Inputs in, Outputs out) {
      if (!is_product_of_planes(conv, in, out)) return by_columns(in, out);
      multiply_planes(set, conv.shape(in), in, out);
    };
  };
  return algorithm;
}

Algorithm implicit_gemm_conv(const InstructionSet& set) {
  return conv_algorithm(set, "implicit_gemm",
                        [](const auto& call) { convolve_implicitly(call, nullptr); });
}

Algorithm implicit_precomp_gemm_conv(const InstructionSet& set) {
  Algorithm algorithm = implicit_gemm_conv(set);
  algorithm.name = "implicit_precomp_gemm";
  algorithm.prepare = [set](const Operator& op, Inputs in) {
    const ops::ConvShape shape = conv_shape_of(op, in);
    const auto table = std::make_shared<std::vector<int64_t>>(shape.pixels() * shape.taps());
    find_sources(shape, 0, shape.pixels(), table->data());
    const auto run = [table](const auto& call) { convolve_implicitly(call, table->data()); };
    return conv_algorithm(set, "", run).prepare(op, in);
  };
  // Prepared calls are remembered, so a program that sees many sizes would keep many tables.
  algorithm.suits = [](const Operator& op, Inputs in) {
    const ops::ConvShape shape = conv_shape_of(op, in);
    return shape.pixels() * shape.taps() <= 8 << 10;
  };
  return algorithm;
}

}  // namespace sprat::cpu
