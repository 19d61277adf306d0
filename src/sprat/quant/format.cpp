#include "sprat/quant/format.h"

#include <cmath>
#include <vector>

#include "sprat/quant/float16.h"

namespace sprat {
namespace {

// Known by name and size, so that a file which holds one can be checked and refused clearly.
constexpr Format unreadable_formats[] = {
    {"q8_1", 9, 32, 36}, {"q8_k", 15, 256, 292}, {"i8", 24, 1, 1},  {"i16", 25, 1, 2},
    {"i32", 26, 1, 4},   {"i64", 27, 1, 8},      {"f64", 28, 1, 8},
};

}  // namespace

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> list = [] {
    std::vector<const Format*> all = {
#define FORMAT(name) &formats::name,
#include "sprat/quant/formats/list.inc"
#undef FORMAT
    };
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
