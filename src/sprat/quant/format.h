#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sprat/quant/scheme.h"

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
  void (*encode)(const float* values, int64_t count, std::byte* blocks) = nullptr;

  /// For quantised formats: gives the codes and scales, exactly.
  void (*unpack)(const std::byte* blocks, int64_t count, Group* groups) = nullptr;
  Scheme scheme = {};

  bool readable() const { return decode != nullptr; }
  bool quantised() const { return block_values > 1; }
  int64_t bytes(int64_t count) const { return count / block_values * block_bytes; }
};

namespace formats {
extern const Format f32, f16, bf16, q8_0, q4_0;
}

/// Every format that a GGUF file can hold.
std::span<const Format* const> all_formats();

/// Null if there is no such format.
const Format* find_format(std::string_view name);
const Format* find_gguf_format(uint32_t gguf_type);

/// The values that a group stands for.
void dequantise(const Group& group, Scheme scheme, float* values);

}  // namespace sprat
