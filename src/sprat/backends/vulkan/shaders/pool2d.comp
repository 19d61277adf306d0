#version 460
#include "prelude.glsl"

#include "pooling.glsl"

void main() {
  Place at;
  if (!own_place(result, at)) return;
  const Span rows = span_of(down, at.row);
  const Span columns = span_of(across, at.column);
  Place best = Place(at.item, at.channel, rows.first, columns.first);
  float largest = element_at(x, best);
  float sum = 0;
  for (int i = 0; i < rows.count; ++i) {
    float row_sum = 0;  // apart, so that a whole plane loses few bits
    for (int j = 0; j < columns.count; ++j) {
      const Place from = Place(at.item, at.channel, rows.first + i * rows.stride,
                               columns.first + j * columns.stride);
      const float value = element_at(x, from);
      row_sum += value;
      if (value > largest || isnan(value)) {
        largest = value;
        best = from;
      }
    }
    sum += row_sum;
  }
  if (present(indices)) indices.at[index_of(at)] = best.row * x.width + best.column;
  if (!present(result.data)) return;
  set_element(result, at, is_max ? largest : sum / divisor_of(rows, columns));
}
