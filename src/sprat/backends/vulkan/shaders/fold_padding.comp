// Each element of x becomes the sum of the places of `result`, the padded images, that show it.
#version 460
#include "prelude.glsl"

#include "convolution.glsl"

// Only an index's own place and the padding can show it. This numbers those.
int candidate(Axis axis, int index, int i) {
  return i < axis.before ? i : i == axis.before ? i + index : i + axis.size - 1;
}

void main() {
  Place at;
  if (!own_place(x, at)) return;
  float sum = 0;
  for (int i = 0; i <= down.before + down.after; ++i) {
    const int row = candidate(down, at.row, i);
    for (int j = 0; shown_at(down, row) == at.row && j <= across.before + across.after; ++j) {
      const int column = candidate(across, at.column, j);
      if (shown_at(across, column) != at.column) continue;
      sum += element_at(result, Place(at.item, at.channel, row, column));
    }
  }
  set_element(x, at, sum);
}
