#include "sprat/backends/gpu/algorithms/convolutions.h"

#include "sprat/backends/gpu/algorithms/dialect/dialect.h"

namespace sprat::gpu {
namespace {

// A tile has a row for each of a group's filters or channels, and with few it is mostly idle.
template <class Op, Conv2dLauncher Launcher>
void add_tiled_conv(Algorithms& all, int64_t (ops::ConvShape::*rows)() const) {
  all.push_back(conv_algorithm<Op, Launcher>("implicit_gemm"));
  all.back().suits = [rows](const Operator& op, Inputs in) {
    return (static_cast<const Op&>(op).shape(in).*rows)() >= conv_tile_side / 8;
  };
}

}  // namespace

void add_scalar_convolution(Algorithms& all) {
  all.push_back(conv_algorithm<ops::Conv2d, convolve_by_scalars>("smm"));
}

void add_convolution_tiles(Algorithms& all) {
  using ops::ConvShape;
  add_tiled_conv<ops::Conv2d, convolve_in_tiles>(all, &ConvShape::group_filters);
  add_tiled_conv<ops::ConvInputGradient, input_gradient_in_tiles>(all, &ConvShape::group_channels);
  add_tiled_conv<ops::ConvWeightGradient, weight_gradient_in_tiles>(all, &ConvShape::group_filters);
}

}  // namespace sprat::gpu
