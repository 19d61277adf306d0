#version 460
#include "prelude.glsl"

#include "convolution.glsl"

// The window whose `tap` meets an index of x itself, or -1.
int window_meeting(Axis axis, int index, int tap, int windows) {
  const int start = index + axis.before - tap * axis.dilation;
  const bool meets = start >= 0 && start % axis.stride == 0 && start / axis.stride < windows;
  return meets ? start / axis.stride : -1;
}

void main() {
  Place at;
  if (!own_place(x, at)) return;
  const int first_filter = at.channel / group_channels * group_filters;
  float sum = 0;
  for (int i = 0; i < weight.height; ++i) {
    const int row = window_meeting(down, at.row, i, result.height);
    for (int j = 0; row >= 0 && j < weight.width; ++j) {
      const int column = window_meeting(across, at.column, j, result.width);
      if (column < 0) continue;
      sum += strided_dot(result, Place(at.item, first_filter, row, column), result.channel_stride,
                         Place(first_filter, at.channel % group_channels, i, j), weight.item_stride,
                         group_filters);
    }
  }
  set_element(x, at, sum);
}
