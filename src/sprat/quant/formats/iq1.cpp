// IQ1_S and IQ1_M: a codebook gives eight levels of -1, 0 or 1, and a bit moves them all up or down
// by an eighth.
#include "sprat/quant/block_format.h"
#include "sprat/quant/formats/codebooks.h"

namespace sprat {
namespace {

struct Iq1Levels {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::iq2_s;
  static constexpr std::array<int8_t, 16> levels = {-7, 1, 9, 0, -9, -1, 7};
  static constexpr float unit = 0.125F;

  static void write_codes(uint8_t low, int high, bool lowered, uint8_t* codes) {
    codebooks::write_codes<3>(codebooks::iq1[low | (high & 7) << 8], lowered ? 255 : 0, codes);
  }
};

struct Iq1SBlock : Iq1Levels {
  uint16_t scale;
  uint8_t low[32];
  uint16_t groups[8];  // three more bits for each of four indices, three of scale, and the move

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    for (int i = 0; i < 16; ++i) out.part_scales[i] = codebooks::odd_scale(groups[i / 2] >> 12 & 7);
    for (int i = 0; i < 32; ++i) {
      write_codes(low[i], groups[i / 4] >> i % 4 * 3, groups[i / 4] >= 0x8000, out.codes + 8 * i);
    }
  }
};

struct Iq1MBlock : Iq1Levels {
  uint8_t low[32];
  uint8_t high[16];    // for each index, three more bits and the move
  uint16_t scales[4];  // four parts' scales of three bits, and a quarter of the block's f16

  void unpack(Unpacked out) const {
    out.scales[0] = 0;
    for (int i = 0; i < 4; ++i) out.scales[0] |= scales[i] >> 12 << 4 * i;
    for (int i = 0; i < 16; ++i)
      out.part_scales[i] = codebooks::odd_scale(scales[i / 4] >> i % 4 * 3 & 7);
    for (int i = 0; i < 32; ++i) {
      const int nibble = high[i / 2] >> i % 2 * 4 & 15;
      write_codes(low[i], nibble, nibble >= 8, out.codes + 8 * i);
    }
  }
};

}  // namespace

constinit const Format formats::iq1_s = block_format<Iq1SBlock>("iq1_s", 19);
constinit const Format formats::iq1_m = block_format<Iq1MBlock>("iq1_m", 29);

}  // namespace sprat
