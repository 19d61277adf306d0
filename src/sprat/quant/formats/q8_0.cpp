// Q8_0: an f16 scale and 32 signed bytes.
#include <algorithm>
#include <bit>
#include <cmath>

#include "sprat/quant/block_format.h"
#include "sprat/quant/float16.h"

namespace sprat {
namespace {

struct Q8Block {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::q8_0;

  uint16_t scale;
  int8_t levels[values];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    for (int i = 0; i < values; ++i) out.codes[i] = levels[i] + scheme.zero;
  }

  // This runs on every weight of a float model as it loads, so both loops are written to
  // vectorise: magnitudes are compared as integers, and rounding is an addition.
  static Q8Block quantise(const float* x) {
    int32_t largest = 0;
    for (int i = 0; i < values; ++i) {
      largest = std::max(largest, std::bit_cast<int32_t>(x[i]) & 0x7FFFFFFF);
    }
    const float step = std::bit_cast<float>(largest) / 127;
    Q8Block block = {.scale = float_to_f16(step), .levels = {}};
    if (!std::isnormal(step)) return block;  // the scale alone gives zeros, or passes on a NaN

    const float inverse = 1 / step;
    constexpr float just_under_half = 0x1.FFFFFEp-2F;
    for (int i = 0; i < values; ++i) {
      const float level = x[i] * inverse;
      block.levels[i] = static_cast<int8_t>(level + std::copysign(just_under_half, level));
    }
    return block;
  }
};

}  // namespace

constinit const Format formats::q8_0 = block_format<Q8Block>("q8_0", 8);

}  // namespace sprat
