#include "sprat/quant/format.h"

#include <cmath>
#include <vector>

#include "sprat/quant/float16.h"

namespace sprat {
namespace {

// Known by name and size, so that a file which holds one can be checked and refused clearly.
constexpr Format unreadable_formats[] = {
    {"q4_1", 3, 32, 20},      {"q5_0", 6, 32, 22},      {"q5_1", 7, 32, 24},
    {"q8_1", 9, 32, 36},      {"q2_k", 10, 256, 84},    {"q3_k", 11, 256, 110},
    {"q4_k", 12, 256, 144},   {"q5_k", 13, 256, 176},   {"q6_k", 14, 256, 210},
    {"q8_k", 15, 256, 292},   {"iq2_xxs", 16, 256, 66}, {"iq2_xs", 17, 256, 74},
    {"iq3_xxs", 18, 256, 98}, {"iq1_s", 19, 256, 50},   {"iq4_nl", 20, 32, 18},
    {"iq3_s", 21, 256, 110},  {"iq2_s", 22, 256, 82},   {"iq4_xs", 23, 256, 136},
    {"i8", 24, 1, 1},         {"i16", 25, 1, 2},        {"i32", 26, 1, 4},
    {"i64", 27, 1, 8},        {"f64", 28, 1, 8},        {"iq1_m", 29, 256, 56},
    {"tq1_0", 34, 256, 54},   {"tq2_0", 35, 256, 66},   {"mxfp4", 39, 32, 17},
    {"nvfp4", 40, 64, 36},    {"q1_0", 41, 128, 18},    {"q2_0", 42, 64, 18},
    {"f8_e4m3", 43, 1, 1},
};

}  // namespace

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> list = [] {
    using namespace formats;
    std::vector<const Format*> all = {&f32, &f16, &bf16, &q8_0, &q4_0};
    for (const Format& format : unreadable_formats) all.push_back(&format);
    return all;
  }();
  return list;
}

const Format* find_format(std::string_view name) {
  for (const Format* format : all_formats()) {
    if (format->name == name) return format;
  }
  return nullptr;
}

const Format* find_gguf_format(uint32_t gguf_type) {
  for (const Format* format : all_formats()) {
    if (format->gguf_type == gguf_type) return format;
  }
  return nullptr;
}

void dequantise(const Format& format, const Unpacked& unpacked, int64_t count, float* values) {
  const Scheme scheme = format.scheme;
  const int run = scheme.part_size != 0 ? scheme.part_size : group_size;
  for (int64_t first = 0, part = 0; first < count; first += run, ++part) {
    const int64_t block = first / block_size(scheme);
    const uint16_t stored = unpacked.scales[block];
    float scale = scheme.exponent_scale ? std::ldexp(format.unit, stored - 127)
                                        : format.unit * f16_to_float(stored);
    if (scheme.part_size != 0) scale *= unpacked.part_scales[part];
    for (int64_t i = first; i < first + run; ++i) {
      const uint8_t code = unpacked.codes[i];
      values[i] =
          scale * static_cast<float>(scheme.has_table ? format.levels[code] : code - scheme.zero);
    }
    if (!scheme.has_offsets) continue;
    float offset = f16_to_float(unpacked.offsets[block]);
    if (scheme.part_size != 0) offset *= unpacked.part_offsets[part];
    for (int64_t i = first; i < first + run; ++i) values[i] += offset;
  }
}

}  // namespace sprat
