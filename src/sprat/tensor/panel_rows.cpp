#include "sprat/tensor/panel_rows.h"

#include <cstring>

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

// Writes the `Bits` bits from `shift` up of a group's codes.
template <int Bits>
void pack_plane(const uint8_t* codes, int shift, std::byte* lines, int lane) {
  constexpr int quads_per_line = 8 / Bits;
  for (int line = 0; line < Bits; ++line) {
    uint32_t word = 0;
    for (int i = 0; i < quads_per_line; ++i) {
      word |= (get<uint32_t>(codes, line * quads_per_line + i) >> shift & plane_mask(Bits))
              << (i * Bits);
    }
    put(lines + line * line_bytes, lane, word);
  }
}

void pack_plane(int bits, const uint8_t* codes, int shift, std::byte* lines, int lane) {
  if (bits == 8) pack_plane<8>(codes, shift, lines, lane);
  if (bits == 4) pack_plane<4>(codes, shift, lines, lane);
  if (bits == 2) pack_plane<2>(codes, shift, lines, lane);
  if (bits == 1) pack_plane<1>(codes, shift, lines, lane);
}

uint32_t plane_quad(int bits, const std::byte* lines, int lane, int quad) {
  if (bits == 0) return 0;
  return get<uint32_t>(lines + quad * bits / 8 * line_bytes, lane) >> (quad * bits % 8) &
         plane_mask(bits);
}

void pack_block(Scheme scheme, const BlockLayout& layout, const Unpacked& in, std::byte* block,
                int lane) {
  if (scheme.exponent_scale) {
    put<uint8_t>(block, lane, in.scales[0]);
  } else {
    put(block, lane, in.scales[0]);
  }
  if (scheme.has_offsets) put(block + layout.offsets, lane, in.offsets[0]);
  for (int part = 0; part < parts_in_block(scheme); ++part) {
    const int at = part * panel_rows + lane;
    const int shared = scheme.narrow_parts ? in.part_offsets[part] << 4 : 0;
    if (scheme.has_offsets) put(block + layout.part_offsets, at, in.part_offsets[part]);
    put<uint8_t>(block + layout.part_scales, at, in.part_scales[part] | shared);
  }
  std::byte* lines = block + layout.codes;
  for (int first = 0; first < block_size(scheme); first += group_size) {
    pack_plane(layout.low_bits, in.codes + first, 0, lines, lane);
    pack_plane(layout.high_bits, in.codes + first, layout.low_bits,
               lines + layout.low_bits * line_bytes, lane);
    lines += scheme.bits * line_bytes;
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

void pack_row(const Format& format, const std::byte* row, int64_t columns, UnpackedBuffer& scratch,
              std::byte* panel, int lane) {
  if (!format.quantised()) {
    return strided_copier(format)(row, 1, panel + lane * format.block_bytes, panel_rows, columns);
  }
  const Scheme scheme = format.scheme;
  const BlockLayout layout = block_layout(scheme);
  Unpacked values = scratch.arrays();
  format.unpack(row, columns, values);
  for (int64_t first = 0; first < columns; first += block_size(scheme), panel += layout.bytes) {
    pack_block(scheme, layout, values, panel, lane);
    values = values.from(block_size(scheme), scheme);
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
