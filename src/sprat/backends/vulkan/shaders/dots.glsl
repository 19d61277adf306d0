// For a few rows of x. A workgroup takes one panel, or a gate's and the other's. A thread has four
// of its rows, and one of several pieces that take turns at its columns. The pieces depend only on
// the weights, so a row's bits do not depend on its mates.
#include "products.glsl"

const int most_tokens = 4;

int piece_count() { return thread_count() / 4 / unit_panels; }
int own_four() { return thread_index() % 4; }
int own_piece() { return thread_index() / 4 % piece_count(); }
int own_slot() { return thread_index() / 4 / piece_count(); }

shared vec4 sums_of_threads[most_threads];

float total_of(int slot, int row) {
  float total = 0;
  for (int piece = slot * piece_count(); piece < (slot + 1) * piece_count(); ++piece) {
    total += sums_of_threads[piece * 4 + row / 4][row % 4];
  }
  return total;
}

void finish_dots(Slice slice, Unit unit, vec4 sums[most_tokens]) {
  for (int token = 0; token < min(slice_size, slice.count); ++token) {
    barrier();
    sums_of_threads[thread_index()] = sums[0];
    [[unroll]] for (int i = 1; i < slice_size; ++i) sums[i - 1] = sums[i];
    barrier();
    const int row = thread_index();
    if (row < panel_rows) {
      finish(slice, token, unit, row_of(unit, 0) + row, total_of(0, row),
             gated ? total_of(1, row) : 0);
    }
  }
}
