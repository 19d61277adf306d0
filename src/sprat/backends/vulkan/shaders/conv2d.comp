#version 460
#include "prelude.glsl"

#include "convolution.glsl"

void main() {
  Place at;
  if (!own_place(result, at)) return;
  const int first_channel = at.channel / group_filters * group_channels;
  float sum = 0;
  for (int i = 0; i < weight.height; ++i) {
    const int row = source_of(down, at.row, i);
    for (int j = 0; row >= 0 && j < weight.width; ++j) {
      const int column = source_of(across, at.column, j);
      if (column < 0) continue;
      sum += strided_dot(x, Place(at.item, first_channel, row, column), x.channel_stride,
                         Place(at.channel, 0, i, j), weight.channel_stride, group_channels);
    }
  }
  set_element(result, at, finished(epilogue, at, sum));
}
