// Q6_K: 16 parts of 16 six-bit codes, each with a signed byte for its scale.
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"
#include "sprat/quant/rounding.h"

namespace sprat {
namespace {

struct Q6KBlock {
  static constexpr int values = 256;
  static constexpr Scheme scheme = schemes::q6_k;

  uint8_t low[128];
  uint8_t high[64];
  int8_t part_scales[16];
  uint16_t scale;

  void unpack(Unpacked out) const {
    out.scales[0] = scale;
    std::memcpy(out.part_scales, part_scales, sizeof part_scales);
    read_fields<4, 64>(low, out.codes);
    read_fields<2, 32, 4>(high, out.codes);
  }

  static Q6KBlock quantise(const float* x) {
    const RoundedBlock rounded = round_block(x, scheme, 8);
    Q6KBlock block = {.scale = rounded.scale};
    std::memcpy(block.part_scales, rounded.part_scales, sizeof block.part_scales);
    write_fields<4, 64>(rounded.codes, block.low);
    write_fields<2, 32, 4>(rounded.codes, block.high);
    return block;
  }
};

}  // namespace

constinit const Format formats::q6_k = block_format<Q6KBlock>("q6_k", 14);

}  // namespace sprat
