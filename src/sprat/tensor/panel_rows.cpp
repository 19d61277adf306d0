#include "sprat/tensor/panel_rows.h"

#include <cstring>

#include "sprat/base/sizes.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat {
namespace {

template <class T>
T get(const void* array, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(array) + index * sizeof value, sizeof value);
  return value;
}

template <class T>
void put(void* array, int64_t index, T value) {
  std::memcpy(static_cast<std::byte*>(array) + index * sizeof value, &value, sizeof value);
}

template <class Element>
void copy_strided(const std::byte* source, int64_t source_step, std::byte* target,
                  int64_t target_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    put(target, i * target_step, get<Element>(source, i * source_step));
  }
}

auto strided_copier(const Format& format) {
  return format.block_bytes == 4 ? copy_strided<uint32_t> : copy_strided<uint16_t>;
}

constexpr uint32_t plane_mask(int bits) { return 0x01010101U * ((1U << bits) - 1); }

// Four quads: of one row as they are loaded, and of four rows once they are transposed.
using Quads [[gnu::vector_size(16)]] = uint32_t;

// Reads four quads from each of four rows, and gives the first of each, the second, and so on.
void transpose_quads(const uint8_t* codes, int64_t stride, Quads* out) {
  Quads rows[4];
  for (int row = 0; row < 4; ++row) rows[row] = get<Quads>(codes + row * stride, 0);
  const Quads early[] = {__builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5),
                         __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5)};
  const Quads late[] = {__builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7),
                        __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7)};
  out[0] = __builtin_shufflevector(early[0], early[1], 0, 1, 4, 5);
  out[1] = __builtin_shufflevector(early[0], early[1], 2, 3, 6, 7);
  out[2] = __builtin_shufflevector(late[0], late[1], 0, 1, 4, 5);
  out[3] = __builtin_shufflevector(late[0], late[1], 2, 3, 6, 7);
}

// Writes four rows' share of a plane: the `Bits` bits from `Shift` up of codes of `CodeBits`.
template <int Bits, int Shift, int CodeBits>
void pack_plane(const Quads* quads, std::byte* lines) {
  constexpr int quads_per_line = 8 / Bits;
  for (int line = 0; line < Bits; ++line) {
    Quads word = {};
    for (int i = 0; i < quads_per_line; ++i) {
      const Quads codes = quads[line * quads_per_line + i];
      word |= (Bits == CodeBits ? codes : codes >> Shift & plane_mask(Bits)) << (i * Bits);
    }
    put(lines + line * line_bytes, 0, word);
  }
}

// Writes the codes of one block of 16 rows, which lie `stride` apart.
template <int Bits>
void pack_codes(const uint8_t* codes, int64_t stride, int count, std::byte* lines) {
  constexpr BlockLayout layout = block_layout({.bits = Bits});
  for (int first = 0; first < count; first += group_size, lines += Bits * line_bytes) {
    for (int lane = 0; lane < panel_rows; lane += 4) {
      Quads quads[group_quads];
      transpose_quads(codes + lane * stride + first, stride, quads);
      transpose_quads(codes + lane * stride + first + sizeof(Quads), stride, quads + 4);
      std::byte* share = lines + lane * quad_size;
      pack_plane<layout.low_bits, 0, Bits>(quads, share);
      if constexpr (layout.high_bits != 0) {
        pack_plane<layout.high_bits, layout.low_bits, Bits>(quads,
                                                            share + layout.low_bits * line_bytes);
      }
    }
  }
}

auto code_packer(int bits) {
  constexpr decltype(&pack_codes<8>) by_bits[] = {pack_codes<2>, pack_codes<3>, pack_codes<4>,
                                                  pack_codes<5>, pack_codes<6>, nullptr,
                                                  pack_codes<8>};
  return by_bits[bits - 2];
}

// From [16][parts] with rows `stride` apart, to [parts][16]. Parts come in eights.
void transpose_parts(const void* rows, int64_t stride, int parts, std::byte* target) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  using Halves [[gnu::vector_size(16)]] = uint64_t;
  for (int first = 0; first < parts; first += 8) {
    const auto* start = static_cast<const std::byte*>(rows) + first;
    Bytes v[8];
    for (int i = 0; i < 8; ++i) {
      v[i] = reinterpret_cast<Bytes>(Halves{get<uint64_t>(start + 2 * i * stride, 0),
                                            get<uint64_t>(start + (2 * i + 1) * stride, 0)});
    }
    // Each round turns the 7 bits of a byte's index by one, and the row has 4 of them.
    for (int round = 0; round < 4; ++round) {
      Bytes next[8];
      for (int i = 0; i < 4; ++i) {
        next[2 * i] = __builtin_shufflevector(v[i], v[i + 4], 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5,
                                              21, 6, 22, 7, 23);
        next[2 * i + 1] = __builtin_shufflevector(v[i], v[i + 4], 8, 24, 9, 25, 10, 26, 11, 27, 12,
                                                  28, 13, 29, 14, 30, 15, 31);
      }
      for (int i = 0; i < 8; ++i) v[i] = next[i];
    }
    for (int i = 0; i < 8; ++i) put(target, first + i, v[i]);
  }
}

uint32_t plane_quad(int bits, const std::byte* lines, int lane, int quad) {
  if (bits == 0) return 0;
  return get<uint32_t>(lines + quad * bits / 8 * line_bytes, lane) >> (quad * bits % 8) &
         plane_mask(bits);
}

// Writes all but the codes of one block of 16 rows, which lie `stride` blocks apart.
void pack_scales(Scheme scheme, const BlockLayout& layout, const Unpacked& in, int64_t stride,
                 std::byte* block) {
  for (int lane = 0; lane < panel_rows; ++lane) {
    if (scheme.exponent_scale) {
      put<uint8_t>(block, lane, in.scales[lane * stride]);
    } else {
      put(block, lane, in.scales[lane * stride]);
    }
    if (scheme.has_offsets) put(block + layout.offsets, lane, in.offsets[lane * stride]);
  }
  const int parts = parts_in_block(scheme);
  if (parts == 0) return;
  transpose_parts(in.part_scales, stride * parts, parts, block + layout.part_scales);
  if (scheme.narrow_parts) {
    std::byte offsets[16 * panel_rows];
    transpose_parts(in.part_offsets, stride * parts, parts, offsets);
    for (int i = 0; i < parts * panel_rows; ++i) block[layout.part_scales + i] |= offsets[i] << 4;
  } else if (scheme.has_offsets) {
    transpose_parts(in.part_offsets, stride * parts, parts, block + layout.part_offsets);
  }
}

void unpack_block(Scheme scheme, const BlockLayout& layout, const std::byte* block, int lane,
                  const Unpacked& out) {
  out.scales[0] = scheme.exponent_scale ? get<uint8_t>(block, lane) : get<uint16_t>(block, lane);
  if (scheme.has_offsets) out.offsets[0] = get<uint16_t>(block + layout.offsets, lane);
  for (int part = 0; part < parts_in_block(scheme); ++part) {
    const int at = part * panel_rows + lane;
    const int scale = get<uint8_t>(block + layout.part_scales, at);
    out.part_scales[part] = static_cast<int8_t>(scheme.narrow_parts ? scale & 15 : scale);
    if (!scheme.has_offsets) continue;
    out.part_offsets[part] =
        get<uint8_t>(block + layout.part_offsets, at) >> (scheme.narrow_parts ? 4 : 0);
  }
  const std::byte* lines = block + layout.codes;
  for (int first = 0; first < block_size(scheme); first += group_size) {
    for (int quad = 0; quad < group_quads; ++quad) {
      const uint32_t high =
          plane_quad(layout.high_bits, lines + layout.low_bits * line_bytes, lane, quad);
      put(out.codes + first, quad,
          plane_quad(layout.low_bits, lines, lane, quad) | high << layout.low_bits);
    }
    lines += scheme.bits * line_bytes;
  }
}

}  // namespace

// The extra block keeps the rows out of one another's sets in the first-level cache.
PanelPacker::PanelPacker(const Format& format, int64_t columns)
    : format_(format),
      columns_(columns),
      stride_(round_up(columns, two_level_block) + two_level_block),
      unpacked_(format.quantised() ? stride_ * panel_rows : 0) {}

void PanelPacker::pack(int lanes, FunctionRef<const std::byte*(int lane)> row, std::byte* panel) {
  if (!format_.quantised()) {
    if (lanes < panel_rows) std::memset(panel, 0, format_.bytes(columns_) * panel_rows);
    for (int lane = 0; lane < lanes; ++lane) {
      strided_copier(format_)(row(lane), 1, panel + lane * format_.block_bytes, panel_rows,
                              columns_);
    }
    return;
  }
  const Scheme scheme = format_.scheme;
  if (lanes < panel_rows) unpacked_ = UnpackedBuffer(stride_ * panel_rows);
  Unpacked values = unpacked_.arrays();
  for (int lane = 0; lane < lanes; ++lane) {
    format_.unpack(row(lane), columns_, values.from(lane * stride_, scheme));
  }
  const BlockLayout layout = block_layout(scheme);
  const int block = block_size(scheme);
  const int64_t blocks_apart = stride_ / block;
  for (int64_t first = 0; first < columns_; first += block, panel += layout.bytes) {
    pack_scales(scheme, layout, values, blocks_apart, panel);
    code_packer(scheme.bits)(values.codes, stride_, block, panel + layout.codes);
    values = values.from(block, scheme);
  }
}

void read_packed_row(const Format& format, const std::byte* panel, int lane, int64_t columns,
                     float* values) {
  if (!format.quantised()) {
    std::vector<std::byte> stored(format.bytes(columns));
    strided_copier(format)(panel + lane * format.block_bytes, panel_rows, stored.data(), 1,
                           columns);
    return format.decode(stored.data(), columns, values);
  }
  const Scheme scheme = format.scheme;
  const BlockLayout layout = block_layout(scheme);
  UnpackedBuffer buffer(columns);
  for (int64_t first = 0; first < columns; first += block_size(scheme), panel += layout.bytes) {
    unpack_block(scheme, layout, panel, lane, buffer.arrays().from(first, scheme));
  }
  dequantise(format, buffer.arrays(), columns, values);
}

}  // namespace sprat
