// Q2_K: 16 parts of 16 two-bit codes. A part's scale and offset share a byte.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/float16.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct Q2KBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::q2_k;

  uint8_t parts[16];
  uint8_t codes[64];
  uint16_t scale;
  uint16_t subtracted;

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    out.offsets[0] = negated_f16(subtracted);
    for (int i = 0; i < 16; ++i) {
      out.part_scales[i] = static_cast<int8_t>(parts[i] & 15);
      out.part_offsets[i] = parts[i] >> 4;
    }
    read_fields<2, 32>(codes, out.codes);
  }

  static Q2KBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 4);
    Q2KBlock block = {.scale = rounded.scale, .subtracted = negated_f16(rounded.offset)};
    for (int i = 0; i < 16; ++i)
      block.parts[i] = rounded.part_scales[i] | rounded.part_offsets[i] << 4;
    write_fields<2, 32>(rounded.codes, block.codes);
    return block;
  }
};

}  // namespace

constinit const Format formats::q2_k = block_format<Q2KBlock>("q2_k", 10);

}  // namespace sprat
