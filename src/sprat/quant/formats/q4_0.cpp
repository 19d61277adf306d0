// Q4_0: an f16 scale and 32 codes of four bits. Byte i holds code i, and above it code i + 16.
#include <algorithm>
#include <cmath>

#include "sprat/quant/block_format.h"
#include "sprat/quant/float16.h"

namespace sprat {
namespace {

struct Q4Block {
  static constexpr int values = 32;
  static constexpr int half = values / 2;
  static constexpr Scheme scheme = schemes::q4_0;

  uint16_t scale;
  uint8_t pairs[half];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    for (int i = 0; i < half; ++i) {
      out.codes[i] = pairs[i] & 15;
      out.codes[i + half] = pairs[i] >> 4;
    }
  }

  // Levels run from -8 to 7, so the value of greatest magnitude takes -8, whatever its sign.
  static Q4Block quantise(const float* x) {
    float extreme = 0;
    for (int i = 0; i < values; ++i) {
      if (std::abs(x[i]) > std::abs(extreme) || std::isnan(x[i])) extreme = x[i];
    }
    const float step = extreme / -8;
    Q4Block block = {.scale = float_to_f16(step), .pairs = {}};
    if (!std::isnormal(step)) {  // the scale alone gives zeros, or passes on a NaN
      std::fill_n(block.pairs, half, scheme.zero * 0x11);
      return block;
    }

    const float inverse = 1 / step;
    const auto code = [&](int i) { return std::min(15, static_cast<int>(x[i] * inverse + 8.5F)); };
    for (int i = 0; i < half; ++i) block.pairs[i] = code(i) | code(i + half) << 4;
    return block;
  }
};

}  // namespace

constinit const Format formats::q4_0 = block_format<Q4Block>("q4_0", 2);

}  // namespace sprat
