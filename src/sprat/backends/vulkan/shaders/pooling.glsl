// As gpu/kernels/pools.h.
#include "images.glsl"

struct Axis {
  int size;
  int windows;
  bool is_adaptive;
  int taps;
  int stride;
  int dilation;
  int padding;
};

layout(binding = 0) uniform Arguments {
  Images x;
  Images result;
  Ints indices;
  Axis down;
  Axis across;
  bool is_max;
  bool counts_padding;
  int divisor;
};

// The part of a window that lies within an axis.
struct Span {
  int first;
  int count;
  int stride;
  int count_with_padding;
};

// Cuts `size` into `parts` that overlap where they must, and gives where one begins and ends.
ivec2 covering_part(int part, int parts, int size) {
  return ivec2(int64_t(part) * size / parts, (int64_t(part + 1) * size + parts - 1) / parts);
}

int taps_before(Axis axis, int start, int end) {
  return end <= start ? 0 : min(axis.taps, (end - start - 1) / axis.dilation + 1);
}

Span span_of(Axis axis, int window) {
  if (axis.is_adaptive) {
    const ivec2 part = covering_part(window, axis.windows, axis.size);
    return Span(part.x, part.y - part.x, 1, part.y - part.x);
  }
  const int start = window * axis.stride - axis.padding;
  const int skipped = taps_before(axis, start, 0);
  return Span(start + skipped * axis.dilation, taps_before(axis, start, axis.size) - skipped,
              axis.dilation, taps_before(axis, start, axis.size + axis.padding));
}

float divisor_of(Span rows, Span columns) {
  if (divisor != 0) return divisor;
  if (!counts_padding) return float(rows.count) * columns.count;
  return float(rows.count_with_padding) * columns.count_with_padding;
}

// Among the indices.
int index_of(Place window) {
  const int plane = window.item * result.channels + window.channel;
  return (plane * result.height + window.row) * result.width + window.column;
}
