// Quantised panels (tensor/panel_layout.h) as floats. Many tokens share the work, so one function
// serves every scheme.
#pragma once

#include "sprat/backends/cpu/kernels/training_kernels.h"
#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

/// One register's worth of the rows of a block, from `lane` on.
struct BlockLanes {
  const std::byte* block;
  int lane;

  Ints bytes(int start) const {
    return load(reinterpret_cast<const int8_t*>(block + start + lane));
  }
  Floats halves(int start) const {
    return load(reinterpret_cast<const F16*>(block + start) + lane);
  }

  Words plane(int start, int bits, int quad) const {
    const auto words = read<Words>(block + start + quad * bits / 8 * line_bytes + lane * quad_size);
    return words >> (quad * bits % 8) & 0x01010101U * ((1U << bits) - 1);
  }
};

/// A value is step * level + shift.
struct PartScales {
  Floats step;
  Floats shift;
};

[[gnu::always_inline]] inline PartScales part_scales(const PanelColumns& source,
                                                     const BlockLayout& layout, BlockLanes rows,
                                                     int column) {
  const Scheme& scheme = source.scheme;
  const Floats scale =
      scheme.exponent_scale ? bits_as<Floats>((rows.bytes(0) & 0xFF) << 23) : rows.halves(0);
  PartScales both = {scale * source.unit,
                     scheme.has_offsets ? rows.halves(layout.offsets) : Floats{}};
  if (scheme.part_size == 0) return both;
  const int at = (scheme.part_size == group_size ? column / group_size : column / 16) * panel_rows;
  const Ints stored = rows.bytes(layout.part_scales + at);
  both.step *= to_floats(scheme.narrow_parts ? stored & 15 : stored);
  if (scheme.has_offsets) {
    const Ints offset = rows.bytes(layout.part_offsets + at) & 0xFF;
    both.shift *= to_floats(scheme.narrow_parts ? offset >> 4 : offset);
  }
  return both;
}

inline void widen_panel(const PanelColumns& source, float* out, int64_t out_stride) {
  constexpr int run = 16;  // the smallest part
  const Scheme scheme = source.scheme;
  const BlockLayout layout = block_layout(scheme);
  const int zero = scheme.has_table ? 128 : scheme.zero;
  Words table = {};
  for (int i = 0; scheme.has_table && i < lanes; ++i) {
    table[i] = read<uint32_t>(source.levels + i % 4 * sizeof(uint32_t)) ^ 0x80808080U;
  }

  const std::byte* block = source.panel + source.first / block_size(scheme) * layout.bytes;
  auto column = static_cast<int>(source.first % block_size(scheme));
  for (int64_t done = 0; done < source.count; done += run, column += run, out += run * out_stride) {
    if (column == block_size(scheme)) {
      column = 0;
      block += layout.bytes;
    }
    const int low = layout.codes + column / group_size * scheme.bits * line_bytes;
    for (int line = 0; line <= scheme.bits / 2; ++line) {
      prefetch(block + source.ahead + low +
               (column / run % 2 * scheme.bits / 2 + line) * line_bytes);
    }
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      const BlockLanes rows = {block, lane};
      const PartScales scales = part_scales(source, layout, rows, column);
      // No scheme has both a zero and offsets, and steps have few bits, so nothing is rounded
      // twice.
      const Floats at_zero = scales.shift - scales.step * static_cast<float>(zero);
      unrolled<run / quad_size>([&](int i) {
        const int quad = column % group_size / quad_size + i;
        Words codes = rows.plane(low, layout.low_bits, quad);
        if (layout.high_bits != 0) {
          codes |= rows.plane(low + layout.low_bits * line_bytes, layout.high_bits, quad)
                   << layout.low_bits;
        }
        if (scheme.has_table) {
          codes = bits_as<Words>(look_up(bits_as<Ints>(table), bits_as<Ints>(codes)));
        }
        unrolled<quad_size>([&](int j) {
          const Floats code = to_floats(bits_as<Ints>(codes >> 8 * j & 0xFF));
          store(out + (i * quad_size + j) * out_stride + lane,
                multiply_add(scales.step, code, at_zero));
        });
      });
    }
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
