// Q5_0 and Q5_1: Q4_0 and Q4_1 with a fifth bit for each code, kept apart.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct FiveBitCodes {
  uint8_t high[4];
  uint8_t low[16];

  void read(uint8_t* codes) const {
    read_fields<4, 16>(low, codes);
    read_fields<1, 1, 4>(high, codes);
  }

  static FiveBitCodes of(const uint8_t* codes) {
    FiveBitCodes stored = {};
    write_fields<4, 16>(codes, stored.low);
    write_fields<1, 1, 4>(codes, stored.high);
    return stored;
  }
};

struct Q5Block {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::q5_0;

  uint16_t scale;
  FiveBitCodes codes;

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    codes.read(out.codes);
  }

  static Q5Block quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme);
    return {rounded.scale, FiveBitCodes::of(rounded.codes)};
  }
};

struct Q5OffsetBlock {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::q5_1;

  uint16_t scale;
  uint16_t offset;
  FiveBitCodes codes;

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    out.offsets[0] = offset;
    codes.read(out.codes);
  }

  static Q5OffsetBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme);
    return {rounded.scale, rounded.offset, FiveBitCodes::of(rounded.codes)};
  }
};

}  // namespace

constinit const Format formats::q5_0 = block_format<Q5Block>("q5_0", 6);
constinit const Format formats::q5_1 = block_format<Q5OffsetBlock>("q5_1", 7);

}  // namespace sprat
