// An element gathers from the windows that hold it, in order.
#version 460
#include "prelude.glsl"

#include "pooling.glsl"

// Every window that holds an index is among these.
ivec2 windows_near(Axis axis, int index) {
  if (axis.is_adaptive) return covering_part(index, axis.size, axis.windows);
  const int place = index + axis.padding;
  const int earliest_start = place - (axis.taps - 1) * axis.dilation;
  return ivec2(earliest_start <= 0 ? 0 : (earliest_start - 1) / axis.stride + 1,
               min(place / axis.stride + 1, axis.windows));
}

bool holds(Span span, int index) {
  const int along = index - span.first;
  return along >= 0 && along % span.stride == 0 && along / span.stride < span.count;
}

float share_of(Place at, Place window) {
  const float arriving = element_at(result, window);
  if (is_max) return indices.at[index_of(window)] == at.row * x.width + at.column ? arriving : 0;
  const Span rows = span_of(down, window.row);
  const Span columns = span_of(across, window.column);
  if (!holds(rows, at.row) || !holds(columns, at.column)) return 0;
  return arriving / divisor_of(rows, columns);
}

void main() {
  Place at;
  if (!own_place(x, at)) return;
  const ivec2 rows = windows_near(down, at.row);
  const ivec2 columns = windows_near(across, at.column);
  float sum = 0;
  for (int row = rows.x; row < rows.y; ++row) {
    for (int column = columns.x; column < columns.y; ++column) {
      sum += share_of(at, Place(at.item, at.channel, row, column));
    }
  }
  set_element(x, at, sum);
}
