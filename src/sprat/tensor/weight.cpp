#include "sprat/tensor/weight.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/panel_layout.h"
#include "sprat/tensor/panel_rows.h"

namespace sprat {
namespace {

std::atomic<int64_t> weights_made = 0;

}  // namespace

int64_t Weight::packed_bytes(const Format& format, int64_t rows, int64_t columns) {
  const int64_t panel =
      format.quantised() ? columns / block_size(format.scheme) * block_layout(format.scheme).bytes
                         : format.bytes(columns) * panel_rows;
  return ceil_div(rows, panel_rows) * panel;
}

Weight::Weight(const Format& format, int64_t rows, int64_t columns, Buffer panels)
    : panels_(std::move(panels)),
      shape_{rows, columns},
      format_(&format),
      panel_bytes_(packed_bytes(format, 1, columns)),
      id_(++weights_made) {
  if (!format.readable() || format.widened_to != nullptr || shape_.count() == 0 ||
      columns % format.block_values != 0) {
    fail(Fault::argument, "a weight of shape {} cannot be held in {}", shape_.text(), format.name);
  }
}

Weight::Weight(const Format& format, int64_t rows, int64_t columns, RowReader read_row)
    : Weight(format, rows, columns, Buffer()) {
  panels_ = host().allocate(bytes(), Lifetime::model);
  pack(format, rows, columns, read_row, panels_.get());
}

Weight Weight::unpacked(const Format& format, int64_t rows, int64_t columns, Buffer blocks) {
  Weight weight;
  weight.panels_ = std::move(blocks);
  weight.shape_ = {rows, columns};
  weight.format_ = &format;
  weight.id_ = ++weights_made;
  return weight;
}

void Weight::pack(const Format& format, int64_t rows, int64_t columns, RowReader read_row,
                  std::byte* panels) {
  const int64_t panel_bytes = packed_bytes(format, 1, columns);
  const auto pack_panels = [&](int64_t first, int64_t end) {
    std::vector<std::byte> scratch(columns * sizeof(float) + format.bytes(columns));
    PanelPacker packer(format, columns);
    for (int64_t index = first; index < end; ++index) {
      const int64_t row = index * panel_rows;
      packer.pack(
          static_cast<int>(std::min<int64_t>(panel_rows, rows - row)),
          [&](int lane) { return read_row(row + lane, scratch.data()); },
          panels + index * panel_bytes);
    }
  };
  // Few tasks, since each has scratch to set up.
  const int64_t count = ceil_div(rows, panel_rows);
  parallel_ranges(count, ceil_div(count, int64_t{4} * thread_count()), pack_panels);
}

Weight Weight::on(Device& device) const {
  if (!defined() || device_ == &device) return *this;
  if (!packed() || !device_->is_host()) {
    fail(Fault::argument, "only a packed weight on the CPU can be copied to {}", device.name());
  }
  Weight copy(*format_, rows(), columns(), device.allocate(bytes(), Lifetime::model));
  copy.device_ = &device;
  device.copy_in(copy.panels_.get(), panels_.get(), bytes());
  return copy;
}

int64_t Weight::panel_count() const { return ceil_div(rows(), panel_rows); }

void Weight::read_row(int64_t row, float* values) const {
  if (!packed()) {
    return format_->decode(panels_.get() + row * format_->bytes(columns()), columns(), values);
  }
  const auto lane = static_cast<int>(row % panel_rows);
  read_packed_row(*format_, panel(row / panel_rows), lane, columns(), values);
}

}  // namespace sprat
