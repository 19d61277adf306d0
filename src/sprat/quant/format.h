#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sprat/quant/unpacked.h"

namespace sprat {

/// A way of storing a row of numbers as blocks of bytes. The functions work on `count` values, a
/// whole number of blocks, and ask for no alignment.
struct Format {
  std::string_view name;
  uint32_t gguf_type;
  int block_values;
  int block_bytes;

  /// Null for a format that sprat can name and measure, but not read.
  void (*decode)(const std::byte* blocks, int64_t count, float* values) = nullptr;
  /// Null for a format that sprat cannot write.
  void (*encode)(const float* values, int64_t count, std::byte* blocks) = nullptr;

  /// For formats that fit a scheme: gives the codes and scales, exactly.
  void (*unpack)(const std::byte* blocks, int64_t count, const Unpacked& out) = nullptr;
  Scheme scheme = {};
  /// If the scheme has a table, the level of each code.
  std::array<int8_t, 16> levels = {};
  /// A power of two that multiplies every scale.
  float unit = 1;

  /// For a format that fits no scheme: the float format that holds all its values exactly.
  const Format* widened_to = nullptr;

  bool readable() const { return decode != nullptr; }
  bool quantised() const { return unpack != nullptr; }
  int64_t bytes(int64_t count) const { return count / block_values * block_bytes; }
};

namespace formats {
#define FORMAT(name) extern const Format name;
#include "sprat/quant/formats/list.inc"
#undef FORMAT
}  // namespace formats

/// Every format that a GGUF file can hold.
std::span<const Format* const> all_formats();

/// Null if there is no such format.
const Format* find_format(std::string_view name);
const Format* find_gguf_format(uint32_t gguf_type);

/// The `count` values that the codes and scales of a quantised format stand for.
void dequantise(const Format& format, const Unpacked& unpacked, int64_t count, float* values);

}  // namespace sprat
