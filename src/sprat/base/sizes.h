// Arithmetic on sizes. Use the checked forms on every number that comes from a file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace sprat {

constexpr int64_t ceil_div(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

constexpr int64_t round_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

/// `start` times all the factors, or nothing if one is negative or the product overflows.
constexpr std::optional<int64_t> checked_product(std::span<const int64_t> factors,
                                                 int64_t start = 1) {
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(start, factor, &start)) return std::nullopt;
  }
  return start;
}

/// Whether `length` bytes from `offset` lie within `size` bytes.
constexpr bool fits_within(uint64_t offset, uint64_t length, uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace sprat
