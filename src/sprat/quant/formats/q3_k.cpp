// Q3_K: 16 parts of 16 three-bit codes, each with a signed scale of six bits.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct Q3KBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::q3_k;
  using PartScales = SixBitScales<8, 4>;

  uint8_t high[32];
  uint8_t low[64];
  uint8_t parts_low[8];
  uint8_t parts_high[4];
  uint16_t scale;

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    PartScales::read(parts_low, parts_high, out.part_scales);
    read_fields<2, 32>(low, out.codes);
    read_fields<1, 32, 2>(high, out.codes);
  }

  static Q3KBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 6);
    Q3KBlock block = {.scale = rounded.scale};
    PartScales::write(rounded.part_scales, block.parts_low, block.parts_high);
    write_fields<2, 32>(rounded.codes, block.low);
    write_fields<1, 32, 2>(rounded.codes, block.high);
    return block;
  }
};

}  // namespace

constinit const Format formats::q3_k = block_format<Q3KBlock>("q3_k", 11);

}  // namespace sprat
