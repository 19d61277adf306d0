// A split of a query leaves [value_size + 2] partials: its weighted sum of values, which is
// relative to its largest score, that score, and the sum of its weights.
#include "cache.glsl"

layout(binding = 0) uniform Arguments {
  Cache cache;
  Floats queries;
  Ints positions;
  Ints sequences;
  Ints page_table;
  Floats sinks;
  Floats slopes;
  Floats result;
  Floats partials;
  int tokens;
  int query_heads;
  int table_rows;
  int table_width;
  float scale;
  float cap;
  int window;
  int splits;
};

int partials_of(int row, int split) { return (row * splits + split) * (cache.value_size + 2); }

// What a query's weights are divided by.
float with_sink(int row, float largest, float total) {
  return present(sinks) ? total + exp(sinks.at[row % query_heads] - largest) : total;
}
