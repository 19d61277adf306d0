// IQ2_XXS, IQ2_XS and IQ2_S: a codebook gives the magnitudes of eight values, and signs are apart.
#include "sprat/quant/block_format.h"
#include "sprat/quant/formats/codebooks.h"

namespace sprat {
namespace {

struct Iq2Levels {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::iq2_s;
  static constexpr std::array<int8_t, 16> levels = {8, 25, 43, 0, -8, -25, -43};
  static constexpr float unit = 0.125F;
};

struct Iq2XxsBlock : Iq2Levels {
  uint16_t scale;
  struct {
    uint8_t indices[4];
    codebooks::SignsAndScale rest;
  } groups[8];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    for (int i = 0; i < 16; ++i) out.part_scales[i] = groups[i / 2].rest.scale();
    for (int i = 0; i < 32; ++i) {
      const auto& [indices, rest] = groups[i / 4];
      codebooks::write_codes<3>(codebooks::iq2_xxs[indices[i % 4]], rest.signs(i % 4),
                                out.codes + 8 * i);
    }
  }
};

struct Iq2XsBlock : Iq2Levels {
  uint16_t scale;
  uint16_t entries[32];  // nine bits of index, then seven signs
  uint8_t part_scales[8];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    codebooks::read_odd_scales(part_scales, out.part_scales);
    for (int i = 0; i < 32; ++i) {
      codebooks::write_codes<3>(codebooks::iq2_xs[entries[i] & 511],
                                codebooks::even_signs(entries[i] >> 9), out.codes + 8 * i);
    }
  }
};

struct Iq2SBlock : Iq2Levels {
  uint16_t scale;
  uint8_t low[32];
  uint8_t signs[32];
  uint8_t high[8];  // two more bits for each index
  uint8_t part_scales[8];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    codebooks::read_odd_scales(part_scales, out.part_scales);
    for (int i = 0; i < 32; ++i) {
      const int index = low[i] | (high[i / 4] >> i % 4 * 2 & 3) << 8;
      codebooks::write_codes<3>(codebooks::iq2_s[index], signs[i], out.codes + 8 * i);
    }
  }
};

}  // namespace

constinit const Format formats::iq2_xxs = block_format<Iq2XxsBlock>("iq2_xxs", 16);
constinit const Format formats::iq2_xs = block_format<Iq2XsBlock>("iq2_xs", 17);
constinit const Format formats::iq2_s = block_format<Iq2SBlock>("iq2_s", 22);

}  // namespace sprat
