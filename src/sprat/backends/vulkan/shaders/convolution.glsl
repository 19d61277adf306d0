// As gpu/kernels/conv2d.h.
#include "images.glsl"

const int zeros = 0, reflecting = 1, replicating = 2;

struct Axis {
  int size;
  int stride;
  int dilation;
  int before;
  int after;
  int padding;
};

layout(binding = 0) uniform Arguments {
  Images x;
  Images weight;
  Images result;
  Epilogue epilogue;
  Axis down;
  Axis across;
  int group_channels;
  int group_filters;
  int part_pixels;
};

// What a place within the padded axis shows: an index of x, or -1 for a zero.
int shown_at(Axis axis, int place) {
  const int index = place - axis.before;
  if (index >= 0 && index < axis.size) return index;
  if (axis.padding == zeros) return -1;
  if (axis.padding == reflecting) return index < 0 ? -index : 2 * (axis.size - 1) - index;
  if (axis.padding == replicating) return index < 0 ? 0 : axis.size - 1;
  return index < 0 ? index + axis.size : index - axis.size;
}

int source_of(Axis axis, int window, int tap) {
  return shown_at(axis, window * axis.stride + tap * axis.dilation);
}

float strided_dot(Images a, Place in_a, int a_stride, Place in_weight, int stride, int count) {
  const int a_start = offset_of(a, in_a);
  const int start = offset_of(weight, in_weight);
  float sum = 0;
  for (int i = 0; i < count; ++i) {
    sum += Floats(a.data).at[a_start + i * a_stride] * Floats(weight.data).at[start + i * stride];
  }
  return sum;
}
