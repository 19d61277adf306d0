#include "sprat/tensor/weight.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat {
namespace {

int64_t block_bytes(Scheme scheme) {
  return block_scale_bytes + panel_rows * group_size * scheme.bits / 8;
}

uint32_t load_quad(const void* address) {
  uint32_t quad = 0;
  std::memcpy(&quad, address, sizeof quad);
  return quad;
}

template <int Bits>
void pack_groups(std::span<const Group> groups, int lane, std::byte* block) {
  constexpr int quads_per_line = 8 / Bits;
  for (const Group& group : groups) {
    std::memcpy(block + lane * sizeof group.scale, &group.scale, sizeof group.scale);
    block += block_scale_bytes;
    for (int first = 0; first < group_quads; first += quads_per_line, block += line_bytes) {
      uint32_t word = 0;
      for (int i = 0; i < quads_per_line; ++i) {
        word |= load_quad(group.codes + (first + i) * quad_size) << (i * Bits);
      }
      std::memcpy(block + lane * quad_size, &word, sizeof word);
    }
  }
}

Group unpack_group(const std::byte* block, int lane, int bits) {
  Group group = {};
  std::memcpy(&group.scale, block + lane * sizeof group.scale, sizeof group.scale);
  const uint32_t mask = 0x01010101U * ((1U << bits) - 1);
  for (int quad = 0; quad < group_quads; ++quad) {
    const std::byte* line = block + block_scale_bytes + quad * bits / 8 * line_bytes;
    const uint32_t codes = load_quad(line + lane * quad_size) >> (quad * bits % 8) & mask;
    std::memcpy(group.codes + quad * quad_size, &codes, sizeof codes);
  }
  return group;
}

template <class Element>
void copy_strided(const std::byte* source, int64_t source_step, std::byte* target,
                  int64_t target_step, int64_t count) {
  constexpr size_t size = sizeof(Element);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * target_step * size, source + i * source_step * size, size);
  }
}

auto strided_copier(const Format& format) {
  return format.block_bytes == 4 ? copy_strided<uint32_t> : copy_strided<uint16_t>;
}

void pack_row(const Format& format, const std::byte* row, int64_t columns, int lane,
              std::span<Group> groups, std::byte* panel) {
  if (!format.quantised()) {
    return strided_copier(format)(row, 1, panel + lane * format.block_bytes, panel_rows, columns);
  }
  format.unpack(row, columns, groups.data());
  (format.scheme.bits == 8 ? pack_groups<8> : pack_groups<4>)(groups, lane, panel);
}

}  // namespace

int64_t Weight::packed_bytes(const Format& format, int64_t rows, int64_t columns) {
  const int64_t panel = format.quantised() ? columns / group_size * block_bytes(format.scheme)
                                           : format.bytes(columns) * panel_rows;
  return ceil_div(rows, panel_rows) * panel;
}

Weight::Weight(const Format& format, int64_t rows, int64_t columns, RowReader read_row)
    : shape_{rows, columns}, format_(&format), panel_bytes_(packed_bytes(format, 1, columns)) {
  if (!format.readable() || shape_.count() == 0 || columns % format.block_values != 0) {
    fail(Fault::argument, "a weight of shape {} cannot be held in {}", shape_.text(), format.name);
  }
  panels_ = host().allocate(panel_count() * panel_bytes_, Lifetime::model);

  constexpr int64_t bytes_per_task = 32 << 10;
  const auto pack_panels = [&](int64_t first, int64_t end) {
    std::vector<std::byte> scratch(columns * sizeof(float) + format.bytes(columns));
    std::vector<Group> groups(columns / group_size);
    for (int64_t index = first; index < end; ++index) {
      std::byte* panel = panels_.get() + index * panel_bytes_;
      const int64_t lanes = std::min<int64_t>(panel_rows, rows - index * panel_rows);
      if (lanes < panel_rows) std::memset(panel, 0, panel_bytes_);
      for (int lane = 0; lane < lanes; ++lane) {
        const std::byte* row = read_row(index * panel_rows + lane, scratch.data());
        pack_row(format, row, columns, lane, groups, panel);
      }
    }
  };
  parallel_ranges(panel_count(), ceil_div(bytes_per_task, panel_bytes_), pack_panels);
}

Weight Weight::from_floats(const Format& format, int64_t rows, int64_t columns,
                           const float* values) {
  return {format, rows, columns, [&](int64_t row, std::byte* scratch) {
            format.encode(values + row * columns, columns, scratch);
            return scratch;
          }};
}

int64_t Weight::panel_count() const { return ceil_div(rows(), panel_rows); }

void Weight::read_row(int64_t row, float* values) const {
  const std::byte* block = panel(row / panel_rows);
  const auto lane = static_cast<int>(row % panel_rows);
  if (!format_->quantised()) {
    std::vector<std::byte> stored(format_->bytes(columns()));
    strided_copier (*format_)(block + lane * format_->block_bytes, panel_rows, stored.data(), 1,
                              columns());
    return format_->decode(stored.data(), columns(), values);
  }
  const Scheme scheme = format_->scheme;
  for (int64_t column = 0; column < columns(); column += group_size) {
    dequantise(unpack_group(block, lane, scheme.bits), scheme, values + column);
    block += block_bytes(scheme);
  }
}

}  // namespace sprat
