// The table of kernels for images.
#include "sprat/backends/cpu/kernels/pixel_rows.h"
#include "sprat/backends/cpu/kernels/winograd.h"

namespace sprat::cpu::SPRAT_ISA {
namespace {

template <class T>
consteval WideKernels<T> wide_kernels() {
  return {.strip_width = filter_strip<T>,
          .band_pixels = band_pixels,
          .pack_filters = pack_filters<T>,
          .multiply_windows = multiply_windows<T>,
          .multiply_taps = multiply_taps<T>,
          .multiply_channels = multiply_channels<T>,
          .add_windows = add_windows<T>,
          .rectify = rectify<T>,
          .pool = pool_window<T>,
          .scale_pixels = scale_pixels<T>,
          .transform_filters = transform_filters<T>,
          .transform_tile = transform_tile<T>,
          .restore_tile = restore_tile<T>};
}

}  // namespace

extern constinit const ImageKernels images = {wide_kernels<float>(), wide_kernels<double>()};

}  // namespace sprat::cpu::SPRAT_ISA
