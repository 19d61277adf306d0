// Rounds activations to 8 bits, with one scale for each block of the weights that they will meet.
#pragma once

#include "sprat/backends/cpu/kernels/integer_sums.h"

namespace sprat::cpu::SPRAT_ISA {

/// The sum of some levels, apart for those that meet the low and the high half of a lane.
struct HalfSums {
  int32_t low;
  int32_t high;

  int32_t total() const { return low + high; }
};

inline int32_t pack_halves(int32_t low, int32_t high) {
  return static_cast<int32_t>((low & 0xFFFF) | static_cast<uint32_t>(high) << 16);
}

/// What becomes 127. Compared as integers, a NaN is the largest, and so reaches the result.
inline float magnitude_bound(const float* x, int count, bool of_pairs) {
  const auto magnitude = [](Floats value) { return bits_as<Ints>(value) & 0x7FFFFFFF; };
  Ints largest = {};
  for (int i = 0; i < count; i += lanes) {
    const Floats value = load(x + i);
    largest = larger(largest, magnitude(value));
    if (of_pairs) largest = larger(largest, magnitude(value + exchange<1>(value)));
  }
  return bits_as<float>(largest_lane(largest));
}

/// Rounds 16 values. With an `inverse` of zero, all levels are zero.
inline HalfSums round_sixteen(const float* x, float inverse, int8_t* levels) {
  Ints sums = {};
#pragma GCC unroll 4
  for (int i = 0; i < 16; i += lanes) {
    const Ints rounded = inverse != 0 ? round_to_ints(load(x + i) * inverse) : Ints{};
    store(levels + i, rounded);
    sums += rounded;
  }
  // One reduction serves both sums, which are small enough to share a word.
  const int32_t both = sum_lanes((lane_numbers() & 2) == 0 ? sums : sums * 0x10000);
  const int32_t low = static_cast<int16_t>(both);
  return {low, (both - low) / 0x10000};
}

inline void quantise(Scheme scheme, const float* x, int64_t count, InputGroup* out,
                     float* remainder) {
  const int block = block_size(scheme);
  const bool two_runs = run_quads(scheme) < group_quads;
  const auto start = [zero = byte_zero(scheme), in_halves = sums_in_halves(scheme)](HalfSums sums) {
    return in_halves ? pack_halves(-zero * sums.low, -zero * sums.high) : -zero * sums.total();
  };

  for (int64_t first = 0; first < count; first += block) {
    const float bound = magnitude_bound(x + first, block, bounds_pairs(scheme));
    const float inverse = bound > 0x1p-100F && bound < infinity ? 127 / bound : 0;
    InputGroup* groups = out + first / group_size;
    int32_t totals[two_level_block / 16];
    for (int i = 0; i < block / group_size; ++i) {
      InputGroup& group = groups[i];
      const HalfSums a = round_sixteen(x + first + i * group_size, inverse, group.levels);
      const HalfSums b = round_sixteen(x + first + i * group_size + 16, inverse, group.levels + 16);
      group.starts[0] = start(two_runs ? a : HalfSums{a.low + b.low, a.high + b.high});
      group.starts[1] = start(b);
      group.sums = a.total() + b.total();
      group.scale = bound / 127;
      totals[2 * i] = a.total();
      totals[2 * i + 1] = b.total();
    }
    for (int i = 0; i < parts_in_block(scheme) / 2; ++i) {
      groups[i].sums = scheme.part_size == 16
                           ? pack_halves(totals[2 * i], totals[2 * i + 1])
                           : pack_halves(groups[2 * i].sums, groups[2 * i + 1].sums);
    }
  }

  for (int64_t i = 0; remainder != nullptr && i < count; i += lanes) {
    const InputGroup& group = out[i / group_size];
    store(remainder + i,
          load(x + i) - to_floats(load(group.levels + i % group_size)) * group.scale);
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
