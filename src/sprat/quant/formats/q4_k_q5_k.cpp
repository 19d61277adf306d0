// Q4_K and Q5_K: 8 parts of 32 codes, each with a scale and an offset of six bits.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/float16.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct EightPartHeader {
  uint16_t scale;
  uint16_t subtracted;
  // The first four parts have the low six bits of these. The top two are the last four parts'.
  uint8_t first_scales[4];
  uint8_t first_offsets[4];
  // The low four bits of the last parts' scales, and above them those of their offsets.
  uint8_t last[4];

  void read(const Unpacked& out) const {
    out.scales[0] = scale;
    out.offsets[0] = negated_f16(subtracted);
    for (int i = 0; i < 4; ++i) {
      out.part_scales[i] = static_cast<int8_t>(first_scales[i] & 63);
      out.part_offsets[i] = first_offsets[i] & 63;
      out.part_scales[i + 4] = static_cast<int8_t>((last[i] & 15) | first_scales[i] >> 6 << 4);
      out.part_offsets[i + 4] = last[i] >> 4 | first_offsets[i] >> 6 << 4;
    }
  }

  static EightPartHeader of(const RoundedBlock& block) {
    EightPartHeader header = {.scale = block.scale, .subtracted = negated_f16(block.offset)};
    for (int i = 0; i < 4; ++i) {
      header.first_scales[i] = block.part_scales[i] | block.part_scales[i + 4] >> 4 << 6;
      header.first_offsets[i] = block.part_offsets[i] | block.part_offsets[i + 4] >> 4 << 6;
      header.last[i] = (block.part_scales[i + 4] & 15) | block.part_offsets[i + 4] << 4;
    }
    return header;
  }
};

struct Q4KBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::q4_k;

  EightPartHeader header;
  uint8_t codes[128];

  void unpack(Unpacked out) const {
    header.read(out);
    read_fields<4, 32>(codes, out.codes);
  }

  static Q4KBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 6);
    Q4KBlock block = {.header = EightPartHeader::of(rounded)};
    write_fields<4, 32>(rounded.codes, block.codes);
    return block;
  }
};

struct Q5KBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::q5_k;

  EightPartHeader header;
  uint8_t high[32];
  uint8_t low[128];

  void unpack(Unpacked out) const {
    header.read(out);
    read_fields<4, 32>(low, out.codes);
    read_fields<1, 32, 4>(high, out.codes);
  }

  static Q5KBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 6);
    Q5KBlock block = {.header = EightPartHeader::of(rounded)};
    write_fields<4, 32>(rounded.codes, block.low);
    write_fields<1, 32, 4>(rounded.codes, block.high);
    return block;
  }
};

}  // namespace

constinit const Format formats::q4_k = block_format<Q4KBlock>("q4_k", 12);
constinit const Format formats::q5_k = block_format<Q5KBlock>("q5_k", 13);

}  // namespace sprat
