// Reads quantised panels. A thread takes the same few bytes of each of `Rows` neighbouring rows,
// which lie side by side.
#pragma once

#include "sprat/backends/gpu/kernels/weight_format.h"
#include "sprat/backends/gpu/prelude/prelude.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::gpu {

inline constexpr uint32_t each_byte = 0x01010101;

/// What one aligned load gives.
template <int Bytes>
struct Loaded {
  struct alignas(Bytes < 4 ? 4 : Bytes) Words {
    uint32_t words[(Bytes + 3) / 4];
  } held;

  SPRAT_DEVICE static Loaded from(const uint8_t* source) {
    if constexpr (Bytes == 1) return {{{*source}}};
    if constexpr (Bytes == 2) return {{{*reinterpret_cast<const uint16_t*>(source)}}};
    if constexpr (Bytes >= 4) return {*reinterpret_cast<const Words*>(source)};
  }
  SPRAT_DEVICE uint32_t word(int i) const { return held.words[i]; }
  SPRAT_DEVICE uint16_t half(int i) const {
    return static_cast<uint16_t>(word(i / 2) >> i % 2 * 16);
  }
  SPRAT_DEVICE uint8_t byte(int i) const { return static_cast<uint8_t>(word(i / 4) >> i % 4 * 8); }
};

/// A scheme and its layout, as plain constants that device code may name.
template <int Index>
struct Packing {
  static constexpr Scheme scheme = schemes::all[Index];
  static constexpr BlockLayout layout = block_layout(scheme);

  static constexpr int bits = scheme.bits;
  static constexpr int low_bits = layout.low_bits;
  static constexpr int high_bits = layout.high_bits;
  static constexpr bool has_offsets = scheme.has_offsets;
  static constexpr bool has_table = scheme.has_table;
  static constexpr bool has_parts = scheme.part_size != 0;
  static constexpr bool narrow_parts = scheme.narrow_parts;
  static constexpr int scale_bytes = scheme.exponent_scale ? 1 : 2;
  static constexpr int group_parts = scheme.part_size == 16 ? 2 : 1;
  static constexpr int block_groups = block_size(scheme) / group_size;
  static constexpr int block_bytes = layout.bytes;
  static constexpr int offsets_at = layout.offsets;
  static constexpr int part_scales_at = layout.part_scales;
  static constexpr int part_offsets_at = layout.part_offsets;
  static constexpr int codes_at = layout.codes;
  /// What must still be taken from each byte that levels() gives.
  static constexpr int excess = has_table || bits == 8 ? 0 : scheme.zero;

  SPRAT_DEVICE static const uint8_t* block_of(const uint8_t* panel, unsigned group) {
    return panel + group / block_groups * block_bytes;
  }

  /// Where a row's word of a group's first line is.
  SPRAT_DEVICE static const uint8_t* lines_of(const uint8_t* panel, unsigned group, int row) {
    return block_of(panel, group) + codes_at + group % block_groups * bits * line_bytes +
           row * quad_size;
  }

  /// The lines that hold the two planes of a quad.
  static constexpr int low_line(int quad) { return quad * low_bits / 8; }
  static constexpr int high_line(int quad) {
    return high_bits == 0 ? low_line(quad) : low_bits + quad * high_bits / 8;
  }

  /// Four signed bytes, from a row's words of those lines.
  SPRAT_DEVICE static uint32_t levels(uint32_t low, uint32_t high, unsigned quad,
                                      const WeightFormat& format) {
    if constexpr (bits == 8) return low ^ 0x80 * each_byte;
    uint32_t codes = low >> quad * low_bits % 8 & each_byte * ((1 << low_bits) - 1);
    if constexpr (high_bits != 0) {
      codes |= (high >> quad * high_bits % 8 & each_byte * ((1 << high_bits) - 1)) << low_bits;
    }
    if constexpr (!has_table) return codes;
    const uint32_t nibbles = pick_bytes(codes | codes >> 4, 0, 0x4420);
    const uint32_t early = pick_bytes(format.levels[0], format.levels[1], nibbles & 0x7777);
    if constexpr (bits < 4) return early;
    const uint32_t late = pick_bytes(format.levels[2], format.levels[3], nibbles & 0x7777);
    return pick_bytes(early, late, 0x3210 | (nibbles & 0x8888) >> 1);
  }
};

/// What the levels of one part of a group are multiplied by, and what is then added.
template <class P, int Rows>
struct PartScales {
  Loaded<P::scale_bytes * Rows> scales;
  Loaded<2 * Rows> offsets;
  Loaded<Rows> part_scales;
  Loaded<Rows> part_offsets;

  SPRAT_DEVICE static PartScales from(const uint8_t* panel, unsigned group, int part, int row) {
    const uint8_t* block = P::block_of(panel, group);
    const int at = (group % P::block_groups * P::group_parts + part) * panel_rows + row;
    PartScales loaded = {Loaded<P::scale_bytes * Rows>::from(block + P::scale_bytes * row)};
    if (P::has_offsets) loaded.offsets = Loaded<2 * Rows>::from(block + P::offsets_at + 2 * row);
    if (P::has_parts) loaded.part_scales = Loaded<Rows>::from(block + P::part_scales_at + at);
    if (P::has_parts && P::has_offsets && !P::narrow_parts) {
      loaded.part_offsets = Loaded<Rows>::from(block + P::part_offsets_at + at);
    }
    return loaded;
  }

  SPRAT_DEVICE float scale(int row, const WeightFormat& format) const {
    float whole = format.unit;
    if constexpr (P::scale_bytes == 1) {
      whole *= float_of_bits(greater<uint32_t>(scales.byte(row) << 23, 1 << 22));
    } else {
      whole *= to_float(Half{scales.half(row)});
    }
    if (!P::has_parts) return whole;
    const uint8_t part = part_scales.byte(row);
    return whole * static_cast<float>(P::narrow_parts ? part & 15 : static_cast<int8_t>(part));
  }

  SPRAT_DEVICE float offset(int row) const {
    if (!P::has_offsets) return 0;
    const float whole = to_float(Half{offsets.half(row)});
    if (!P::has_parts) return whole;
    return whole * static_cast<float>(P::narrow_parts ? part_scales.byte(row) >> 4
                                                      : part_offsets.byte(row));
  }
};

/// On the host: calls `visit` with the Packing of a scheme.
template <int Index = 0, class Visit>
void with_packing(int scheme, Visit visit) {
  if constexpr (Index < schemes::count) {
    scheme == Index ? visit(Packing<Index>()) : with_packing<Index + 1>(scheme, visit);
  }
}

}  // namespace sprat::gpu
