// TQ1_0, TQ2_0, Q1_0 and Q2_0: levels between -1 and 2, and one f16 scale for several groups.
#include <algorithm>
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"

namespace sprat {
namespace {

template <int Values>
struct TwoBitLevels {
  static constexpr int values = Values;
  static constexpr Scheme scheme = schemes::q2_0;

  static void repeat_scale(uint16_t scale, const Unpacked& out) {
    std::fill_n(out.scales, values / group_size, scale);
  }
};

// A byte is a fraction of 256, and its leading digits in base three are the codes.
struct Tq1Block : TwoBitLevels<256> {
  uint8_t first[32];
  uint8_t second[16];
  uint8_t third[4];
  uint16_t scale;

  template <size_t Count>
  static void read_digits(const uint8_t (&bytes)[Count], int digits, uint8_t* codes) {
    for (int digit = 0, power = 1; digit < digits; ++digit, power *= 3) {
      for (const uint8_t byte : bytes) *codes++ = (byte * power & 255) * 3 >> 8;
    }
  }

  void unpack(Unpacked out) const {
    repeat_scale(scale, out);
    read_digits(first, 5, out.codes);
    read_digits(second, 5, out.codes + 160);
    read_digits(third, 4, out.codes + 240);
  }
};

struct Tq2Block : TwoBitLevels<256> {
  uint8_t codes[64];
  uint16_t scale;

  void unpack(Unpacked out) const {
    repeat_scale(scale, out);
    read_fields<2, 32>(codes, out.codes);
  }
};

// A bit chooses between -1 and 1.
struct Q1Block : TwoBitLevels<128> {
  uint16_t scale;
  uint8_t bits[16];

  void unpack(Unpacked out) const {
    repeat_scale(scale, out);
    read_fields<1, 1>(bits, out.codes);
    for (int i = 0; i < values; ++i) out.codes[i] *= 2;
  }
};

struct Q2Block : TwoBitLevels<64> {
  uint16_t scale;
  uint8_t codes[16];

  void unpack(Unpacked out) const {
    repeat_scale(scale, out);
    read_fields<2, 1>(codes, out.codes);
  }
};

}  // namespace

constinit const Format formats::tq1_0 = block_format<Tq1Block>("tq1_0", 34);
constinit const Format formats::tq2_0 = block_format<Tq2Block>("tq2_0", 35);
constinit const Format formats::q1_0 = block_format<Q1Block>("q1_0", 41);
constinit const Format formats::q2_0 = block_format<Q2Block>("q2_0", 42);

}  // namespace sprat
