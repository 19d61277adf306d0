// A thread sums one weight's gradient over one part of the pixels.
#version 460
#include "prelude.glsl"

#include "convolution.glsl"

void main() {
  Place tap;
  if (!own_place(weight, tap)) return;
  const int own_filter = tap.item % result.channels;
  const int channel = own_filter / group_filters * group_channels + tap.channel;
  const int first = tap.item / result.channels * part_pixels;
  const int end = min(first + part_pixels, result.items * result.height * result.width);
  float sum = 0;
  for (int pixel = first; pixel < end; ++pixel) {
    Place at = Place(pixel, own_filter, 0, 0);
    at.column = take_digit(at.item, result.width);
    at.row = take_digit(at.item, result.height);
    const int row = source_of(down, at.row, tap.row);
    const int column = source_of(across, at.column, tap.column);
    if (row < 0 || column < 0) continue;
    sum += element_at(result, at) * element_at(x, Place(at.item, channel, row, column));
  }
  set_element(weight, tap, sum);
}
