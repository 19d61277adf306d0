// Moves one row into and out of its lane of a panel (panel_layout.h).
#pragma once

#include "sprat/quant/format.h"

namespace sprat {

/// `row` is blocks of `format`, and `scratch` has room for `columns` values.
void pack_row(const Format& format, const std::byte* row, int64_t columns, UnpackedBuffer& scratch,
              std::byte* panel, int lane);

void read_packed_row(const Format& format, const std::byte* panel, int lane, int64_t columns,
                     float* values);

}  // namespace sprat
