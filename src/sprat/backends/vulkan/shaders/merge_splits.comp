// A thread takes one column of one query, and adds its splits in order.
#version 460
#include "prelude.glsl"

#include "paged.glsl"

void main() {
  const int size = cache.value_size;
  const int row = item_index() / size;
  if (row >= tokens * query_heads) return;
  float largest = -infinity;
  for (int split = 0; split < splits; ++split) {
    largest = max(largest, partials.at[partials_of(row, split) + size]);
  }
  float sum = 0;
  float total = 0;
  for (int split = 0; split < splits; ++split) {
    const int start = partials_of(row, split);
    const float weight = exp(partials.at[start + size] - largest);
    sum += weight * partials.at[start + item_index() % size];
    total += weight * partials.at[start + size + 1];
  }
  result.at[item_index()] = sum / with_sink(row, largest, total);
}
