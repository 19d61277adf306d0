// The Open Compute Project's floats of four and eight bits. MXFP4 scales 32 of the former by a
// power of two. NVFP4 scales each 16 by one of the latter, which fits no scheme; nor does F8_E4M3
// itself.
#include <limits>
#include "sprat/quant/bit_fields.h"
#include "sprat/quant/block_format.h"

namespace sprat {
namespace {

// The values of E2M1, doubled to make them whole.
constexpr std::array<int8_t, 16> doubled_e2m1 = {0, 1,  2,  3,  4,  6,  8,  12,
                                                 0, -1, -2, -3, -4, -6, -8, -12};

constexpr std::array<float, 256> e4m3_values = [] {
  std::array<float, 256> values = {};
  for (int bits = 0; bits < 128; ++bits) {
    const int exponent = bits >> 3;
    const int steps = exponent == 0 ? bits : (8 + bits % 8) << (exponent - 1);
    values[bits] = static_cast<float>(steps) / 512;
    values[bits + 128] = -values[bits];
  }
  values[127] = values[255] = std::numeric_limits<float>::quiet_NaN();
  return values;
}();

struct Mxfp4Block {
  static constexpr int values = 32;
  static constexpr Scheme scheme = schemes::mxfp4;
  static constexpr auto levels = doubled_e2m1;
  static constexpr float unit = 0.5F;

  uint8_t exponent;
  uint8_t codes[16];

  void unpack(Unpacked out) const {
    out.scales[0] = exponent;
    read_fields<4, 16>(codes, out.codes);
  }
};

struct Nvfp4Block {
  static constexpr int values = 64;

  uint8_t scales[4];
  uint8_t codes[32];

  // As in ggml, a scale's sign is ignored, and only the positive NaN stands for zero.
  static float scale_of(uint8_t bits) {
    if (bits == 127) return 0;
    return bits == 255 ? 480 : e4m3_values[bits & 127];
  }

  static void decode(const std::byte* blocks, int64_t count, float* out) {
    for (int64_t first = 0; first < count; first += values, blocks += sizeof(Nvfp4Block)) {
      Nvfp4Block block;
      std::memcpy(&block, blocks, sizeof block);
      uint8_t unpacked[values];
      read_fields<4, 8>(block.codes, unpacked);
      for (int i = 0; i < values; ++i) {
        out[first + i] =
            scale_of(block.scales[i / 16]) / 2 * static_cast<float>(doubled_e2m1[unpacked[i]]);
      }
    }
  }
};

void decode_e4m3(const std::byte* bytes, int64_t count, float* values) {
  for (int64_t i = 0; i < count; ++i) values[i] = e4m3_values[std::to_integer<int>(bytes[i])];
}

}  // namespace

constinit const Format formats::mxfp4 = block_format<Mxfp4Block>("mxfp4", 39);
constinit const Format formats::nvfp4 = {.name = "nvfp4",
                                         .gguf_type = 40,
                                         .block_values = Nvfp4Block::values,
                                         .block_bytes = sizeof(Nvfp4Block),
                                         .decode = Nvfp4Block::decode,
                                         .widened_to = &bf16};
constinit const Format formats::f8_e4m3 = {.name = "f8_e4m3",
                                           .gguf_type = 43,
                                           .block_values = 1,
                                           .block_bytes = 1,
                                           .decode = decode_e4m3,
                                           .widened_to = &bf16};

}  // namespace sprat
