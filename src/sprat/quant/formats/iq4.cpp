// IQ4_NL and IQ4_XS: four-bit codes for levels that lie closer together near zero. IQ4_NL is laid
// out as Q4_0; IQ4_XS has 8 such parts, each with a signed scale of six bits.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

// ggml's `kvalues_iq4nl`.
constexpr std::array<int8_t, 16> iq4_levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                               1,    13,   25,  38,  53,  69,  89,  113};
constexpr LevelTable iq4_table(iq4_levels);

struct Iq4NlBlock {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::iq4_nl;
  static constexpr auto levels = iq4_levels;

  uint16_t scale;
  uint8_t codes[16];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    read_fields<4, 16>(codes, out.codes);
  }

  static Iq4NlBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 0, &iq4_table);
    Iq4NlBlock block = {.scale = rounded.scale};
    write_fields<4, 16>(rounded.codes, block.codes);
    return block;
  }
};

struct Iq4XsBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::iq4_xs;
  static constexpr auto levels = iq4_levels;
  using PartScales = SixBitScales<1, 1>;

  uint16_t scale;
  uint8_t parts_high[2];
  uint8_t parts_low[4];
  uint8_t codes[128];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    PartScales::read(parts_low, parts_high, out.part_scales);
    read_fields<4, 16>(codes, out.codes);
  }

  static Iq4XsBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 6, &iq4_table);
    Iq4XsBlock block = {.scale = rounded.scale};
    PartScales::write(rounded.part_scales, block.parts_low, block.parts_high);
    write_fields<4, 16>(rounded.codes, block.codes);
    return block;
  }
};

}  // namespace

constinit const Format formats::iq4_nl = block_format<Iq4NlBlock>("iq4_nl", 20);
constinit const Format formats::iq4_xs = block_format<Iq4XsBlock>("iq4_xs", 23);

}  // namespace sprat
