// IQ3_XXS and IQ3_S: a codebook gives the magnitudes of four values, and signs are apart.
#include "sprat/quant/block_format.h"
#include "sprat/quant/formats/codebooks.h"

namespace sprat {
namespace {

uint64_t two_entries(uint32_t first, uint32_t second) { return first | uint64_t{second} << 32; }

struct Iq3XxsBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::iq4_xs;
  static constexpr std::array<int8_t, 16> levels = {4,  12,  20,  28,  36,  44,  52,  62,
                                                    -4, -12, -20, -28, -36, -44, -52, -62};
  static constexpr float unit = 0.25F;

  uint16_t scale;
  uint8_t indices[64];
  codebooks::SignsAndScale parts[8];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    for (int i = 0; i < 8; ++i) out.part_scales[i] = parts[i].scale();
    const auto entry = [&](int i) { return codebooks::iq3_xxs[indices[i]]; };
    for (int i = 0; i < 32; ++i) {
      codebooks::write_codes<4>(two_entries(entry(2 * i), entry(2 * i + 1)),
                                parts[i / 4].signs(i % 4), out.codes + 8 * i);
    }
  }
};

struct Iq3SBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::iq4_xs;
  static constexpr std::array<int8_t, 16> levels = {1,  3,  5,  7,  9,  11,  13,  15,
                                                    -1, -3, -5, -7, -9, -11, -13, -15};

  uint16_t scale;
  uint8_t low[64];
  uint8_t high[8];  // one more bit for each index
  uint8_t signs[32];
  uint8_t part_scales[4];

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    codebooks::read_odd_scales(part_scales, out.part_scales);
    const auto entry = [&](int i) {
      return codebooks::iq3_s[low[i] | (high[i / 8] >> i % 8 & 1) << 8];
    };
    for (int i = 0; i < 32; ++i) {
      codebooks::write_codes<4>(two_entries(entry(2 * i), entry(2 * i + 1)), signs[i],
                                out.codes + 8 * i);
    }
  }
};

}  // namespace

constinit const Format formats::iq3_xxs = block_format<Iq3XxsBlock>("iq3_xxs", 18);
constinit const Format formats::iq3_s = block_format<Iq3SBlock>("iq3_s", 21);

}  // namespace sprat
