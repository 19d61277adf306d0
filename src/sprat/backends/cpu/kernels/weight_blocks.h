// Two views of one block of a few panels, with the same members. A `vector` is a register's worth
// of rows: panel vector / parts, and the lanes from vector % parts * lanes.
#pragma once

#include "sprat/backends/cpu/kernels/integer_sums.h"

namespace sprat::cpu::SPRAT_ISA {

/// Decodes the packed bytes (tensor/panel_layout.h) as they are asked for.
template <Scheme S, int Panels>
struct PackedBlock {
  static constexpr BlockLayout layout = block_layout(S);

  const std::byte* panels[Panels];
  int64_t position;
  Ints table;

  /// Bytes, each a level plus byte_zero(S).
  [[gnu::always_inline]] Ints codes(int group, int quad, int vector) const {
    const std::byte* lines = at(layout.codes + group * S.bits * line_bytes, vector, quad_size);
    Words bits = plane<layout.low_bits, 0>(lines, quad);
    if constexpr (layout.high_bits != 0) {
      bits |= plane<layout.high_bits, layout.low_bits>(lines + layout.low_bits * line_bytes, quad);
    }
    if (S.has_table) return look_up(table, bits_as<Ints>(bits));
    return bits_as<Ints>(byte_zero(S) == S.zero ? bits : bits ^ 0x80808080);
  }

  Floats scale(int vector) const {
    if (S.exponent_scale) return bits_as<Floats>((bytes(0, vector) & 0xFF) << 23);
    return load(reinterpret_cast<const F16*>(at(0, vector, sizeof(F16))));
  }

  Floats offset(int vector) const {
    return load(reinterpret_cast<const F16*>(at(layout.offsets, vector, sizeof(F16))));
  }

  Ints run_scale(int part, int vector) const {
    const Ints stored = bytes(layout.part_scales + part * panel_rows, vector);
    return as_run_scale<S>(S.narrow_parts ? stored & 15 : stored);
  }

  /// The offsets of parts 2 * pair and 2 * pair + 1, in the two halves of each lane.
  Ints part_offsets(int pair, int vector) const {
    const int start = layout.part_offsets + 2 * pair * panel_rows;
    const Ints both = (bytes(start, vector) & 0xFF) | (bytes(start + panel_rows, vector) & 0xFF)
                                                          << 16;
    return S.narrow_parts ? both >> 4 & 0x000F000F : both;
  }

  const std::byte* at(int start, int vector, int row_bytes) const {
    return panels[vector / parts] + position + start + vector % parts * lanes * row_bytes;
  }

  Ints bytes(int start, int vector) const {
    return load(reinterpret_cast<const int8_t*>(at(start, vector, 1)));
  }

  // A quad's bits of one plane, moved to bit `Place` of their bytes.
  template <int Bits, int Place>
  [[gnu::always_inline]] static Words plane(const std::byte* lines, int quad) {
    const auto words = read<Words>(lines + quad * Bits / 8 * line_bytes);
    const int shift = quad * Bits % 8 - Place;
    return (shift >= 0 ? words >> shift : words << -shift) & 0x01010101U * ((1U << Bits) - 1)
                                                                 << Place;
  }
};

/// Holds a block decoded, for the many tokens of a prompt.
template <Scheme S, int Vectors>
class SpreadBlock {
 public:
  template <class Packed>
  [[gnu::always_inline]] void fill(const Packed& packed) {
    for (int group = 0; group < groups; ++group) {
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        Ints quads[group_quads];  // all are read before any is written, so each line is read once
#pragma GCC unroll 8
        for (int quad = 0; quad < group_quads; ++quad) quads[quad] = packed.codes(group, quad, v);
#pragma GCC unroll 8
        for (int quad = 0; quad < group_quads; ++quad) codes_[group][quad][v] = quads[quad];
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) {
      scales_[v] = packed.scale(v);
      for (int part = 0; part < part_count; ++part)
        run_scales_[part][v] = packed.run_scale(part, v);
      if constexpr (S.has_offsets) {
        offsets_[v] = packed.offset(v);
        for (int i = 0; i < part_count / 2; ++i) part_offsets_[i][v] = packed.part_offsets(i, v);
      }
    }
  }

  Ints codes(int group, int quad, int vector) const { return codes_[group][quad][vector]; }
  Floats scale(int vector) const { return scales_[vector]; }
  Floats offset(int vector) const { return offsets_[vector]; }
  Ints run_scale(int part, int vector) const { return run_scales_[part][vector]; }
  Ints part_offsets(int pair, int vector) const { return part_offsets_[pair][vector]; }

 private:
  static constexpr int groups = block_size(S) / group_size;
  static constexpr int part_count = parts_in_block(S);

  Ints codes_[groups][group_quads][Vectors];
  Floats scales_[Vectors];
  Floats offsets_[Vectors];
  Ints run_scales_[part_count > 0 ? part_count : 1][Vectors];
  Ints part_offsets_[part_count > 0 ? part_count / 2 : 1][Vectors];
};

}  // namespace sprat::cpu::SPRAT_ISA
