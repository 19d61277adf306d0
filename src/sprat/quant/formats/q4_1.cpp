// Q4_1: Q4_0's codes, unsigned, with an f16 scale and an f16 offset.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct Q4OffsetBlock {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::q4_1;

  uint16_t scale;
  uint16_t offset;
  uint8_t codes[16];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    out.offsets[0] = offset;
    read_fields<4, 16>(codes, out.codes);
  }

  static Q4OffsetBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme);
    Q4OffsetBlock block = {.scale = rounded.scale, .offset = rounded.offset};
    write_fields<4, 16>(rounded.codes, block.codes);
    return block;
  }
};

}  // namespace

constinit const Format formats::q4_1 = block_format<Q4OffsetBlock>("q4_1", 3);

}  // namespace sprat
