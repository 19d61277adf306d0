#pragma once

#include <cstdint>

namespace sprat {

/// How many consecutive values of a row a kernel takes at a time.
inline constexpr int group_size = 32;
/// How many share a scale when parts of them have integer scales of their own.
inline constexpr int two_level_block = 256;

/// All that a kernel knows of a quantised format. A row is a run of blocks, and a value is
///
///     scale * part_scale * level(code) + offset * part_offset
///
/// where scale and offset belong to its block, and the other two to its part of the block. Without
/// parts, a block is one group and those two are 1. A level is `code - zero`, or is looked up.
struct Scheme {
  int bits = 0;  ///< of an unsigned code
  /// With a table: the power of two that lifts all its levels to between 0 and twice itself.
  int zero = 0;
  /// The values in a part: 16 or 32, or 0 if there are no parts.
  int part_size = 0;
  bool has_offsets = false;
  bool has_table = false;
  /// The scale is 2^(e - 127) for a byte e, and not an f16.
  bool exponent_scale = false;
  /// A part's scale and offset have four bits each, and share a byte.
  bool narrow_parts = false;

  bool operator==(const Scheme&) const = default;
};

/// Each is named after a format that has it. Kernels are compiled for all in `all`.
namespace schemes {
inline constexpr Scheme q8_0 = {.bits = 8, .zero = 128};
inline constexpr Scheme q5_0 = {.bits = 5, .zero = 16};
inline constexpr Scheme q4_0 = {.bits = 4, .zero = 8};
inline constexpr Scheme q2_0 = {.bits = 2, .zero = 1};
inline constexpr Scheme q5_1 = {.bits = 5, .has_offsets = true};
inline constexpr Scheme q4_1 = {.bits = 4, .has_offsets = true};
inline constexpr Scheme iq4_nl = {.bits = 4, .zero = 128, .has_table = true};
inline constexpr Scheme mxfp4 = {.bits = 4, .zero = 16, .has_table = true, .exponent_scale = true};
inline constexpr Scheme q6_k = {.bits = 6, .zero = 32, .part_size = 16};
inline constexpr Scheme q5_k = {.bits = 5, .part_size = 32, .has_offsets = true};
inline constexpr Scheme q4_k = {.bits = 4, .part_size = 32, .has_offsets = true};
inline constexpr Scheme q3_k = {.bits = 3, .zero = 4, .part_size = 16};
inline constexpr Scheme q2_k = {
    .bits = 2, .part_size = 16, .has_offsets = true, .narrow_parts = true};
inline constexpr Scheme iq4_xs = {.bits = 4, .zero = 128, .part_size = 32, .has_table = true};
inline constexpr Scheme iq2_s = {.bits = 3, .zero = 128, .part_size = 16, .has_table = true};

inline constexpr Scheme all[] = {q8_0, q5_0, q4_0, q2_0, q5_1, q4_1,   iq4_nl, mxfp4,
                                 q6_k, q5_k, q4_k, q3_k, q2_k, iq4_xs, iq2_s};
inline constexpr int count = sizeof all / sizeof *all;
}  // namespace schemes

/// Static, so that a kernel's build cannot lend its copy to another.
static constexpr int block_size(Scheme scheme) {
  return scheme.part_size != 0 ? two_level_block : group_size;
}

static constexpr int parts_in_block(Scheme scheme) {
  return scheme.part_size != 0 ? two_level_block / scheme.part_size : 0;
}

}  // namespace sprat
