#include "sprat/tensor/weight.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/panel_layout.h"
#include "sprat/tensor/panel_rows.h"

namespace sprat {

int64_t Weight::packed_bytes(const Format& format, int64_t rows, int64_t columns) {
  const int64_t panel =
      format.quantised() ? columns / block_size(format.scheme) * block_layout(format.scheme).bytes
                         : format.bytes(columns) * panel_rows;
  return ceil_div(rows, panel_rows) * panel;
}

Weight::Weight(const Format& format, int64_t rows, int64_t columns, RowReader read_row)
    : shape_{rows, columns}, format_(&format), panel_bytes_(packed_bytes(format, 1, columns)) {
  if (!format.readable() || format.widened_to != nullptr || shape_.count() == 0 ||
      columns % format.block_values != 0) {
    fail(Fault::argument, "a weight of shape {} cannot be held in {}", shape_.text(), format.name);
  }
  panels_ = host().allocate(panel_count() * panel_bytes_, Lifetime::model);

  constexpr int64_t bytes_per_task = 32 << 10;
  const auto pack_panels = [&](int64_t first, int64_t end) {
    std::vector<std::byte> scratch(columns * sizeof(float) + format.bytes(columns));
    UnpackedBuffer unpacked(columns);
    for (int64_t index = first; index < end; ++index) {
      std::byte* panel = panels_.get() + index * panel_bytes_;
      const int64_t lanes = std::min<int64_t>(panel_rows, rows - index * panel_rows);
      if (lanes < panel_rows) std::memset(panel, 0, panel_bytes_);
      for (int lane = 0; lane < lanes; ++lane) {
        const std::byte* row = read_row(index * panel_rows + lane, scratch.data());
        pack_row(format, row, columns, unpacked, panel, lane);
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
  const auto lane = static_cast<int>(row % panel_rows);
  read_packed_row(*format_, panel(row / panel_rows), lane, columns(), values);
}

}  // namespace sprat
