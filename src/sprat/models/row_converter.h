#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/models/tensor_view.h"

namespace sprat {

/// Gives the rows of a view in any format, to any number of threads.
class RowConverter {
 public:
  explicit RowConverter(TensorView view) : view_(std::move(view)), read_(view_.open()) {}

  /// `values` has room for one row, and is scratch.
  void convert_row(int64_t index, const Format& format, float* values, std::byte* blocks) const;
  std::vector<float> floats(int64_t index) const;
  /// Weight::pack() for `count` rows from `first`, which starts a panel.
  void pack(const Format& format, int64_t first, int64_t count, std::byte* panels) const;
  /// Goes through the rows a few megabytes at a time, and releases the file's pages behind it.
  void for_each_slice(FunctionRef<void(int64_t first, int64_t count)> work) const;

 private:
  TensorView view_;
  TensorView::Reader read_;
};

}  // namespace sprat
