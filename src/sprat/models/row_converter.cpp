#include "sprat/models/row_converter.h"

#include <algorithm>

#include "sprat/base/sizes.h"
#include "sprat/tensor/panel_layout.h"
#include "sprat/tensor/weight.h"

namespace sprat {

void RowConverter::convert_row(int64_t index, const Format& format, float* values,
                               std::byte* blocks) const {
  if (&format == view_.format) return read_(index, blocks);
  thread_local std::vector<std::byte> stored;
  stored.resize(view_.row_bytes());
  read_(index, stored.data());
  view_.format->decode(stored.data(), view_.columns(), values);
  format.encode(values, view_.columns(), blocks);
}

std::vector<float> RowConverter::floats(int64_t index) const {
  std::vector<std::byte> stored(view_.row_bytes());
  std::vector<float> values(view_.columns());
  read_(index, stored.data());
  view_.format->decode(stored.data(), view_.columns(), values.data());
  return values;
}

void RowConverter::pack(const Format& format, int64_t first, int64_t count,
                        std::byte* panels) const {
  const auto read_row = [&](int64_t index, std::byte* scratch) -> const std::byte* {
    std::byte* blocks = scratch + view_.columns() * sizeof(float);
    convert_row(first + index, format, reinterpret_cast<float*>(scratch), blocks);
    return blocks;
  };
  Weight::pack(format, count, view_.columns(), read_row, panels);
}

void RowConverter::for_each_slice(FunctionRef<void(int64_t, int64_t)> work) const {
  constexpr int64_t slice_bytes = 32 << 20;
  const int64_t step = round_up(ceil_div(slice_bytes, view_.row_bytes()), panel_rows);
  for (int64_t first = 0; first < view_.rows(); first += step) {
    work(first, std::min(step, view_.rows() - first));
    view_.release();
  }
}

}  // namespace sprat
