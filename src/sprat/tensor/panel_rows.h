// Moves rows into and out of their lanes of a panel (panel_layout.h).
#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/quant/format.h"

namespace sprat {

/// Makes panels of one format and width, on one thread.
class PanelPacker {
 public:
  PanelPacker(const Format& format, int64_t columns);

  /// `row` gives the blocks of each of the first `lanes` rows in turn. The others become zeros.
  void pack(int lanes, FunctionRef<const std::byte*(int lane)> row, std::byte* panel);

 private:
  const Format& format_;
  int64_t columns_;
  int64_t stride_;  ///< from one row of `unpacked_` to the next, in values
  UnpackedBuffer unpacked_;
};

void read_packed_row(const Format& format, const std::byte* panel, int lane, int64_t columns,
                     float* values);

}  // namespace sprat
