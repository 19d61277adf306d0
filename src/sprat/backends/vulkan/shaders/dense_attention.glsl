// The arguments of dense attention, and which of its queries see which keys.
#include "squares.glsl"

// As gpu::TileKind. A mask's tiles are the squares.
const int hidden = 0, clear = 1, mixed = 2;

struct Heads {
  Address data;
  int type;
  int item_stride;
  int row_stride;
  int head_stride;
  int column_stride;
};

struct Mask {
  Address data;
  Address kinds;
  int type;
  int item_stride;
  int head_stride;
  int query_stride;
  int key_stride;
  float lowest;
  int distinct_items;
  int distinct_heads;
};

struct Indices {
  Address data;
  int stride;
  int count;
};

// The survey has none of the members from `result` on, and the forward pass only the first two.
layout(binding = 0) uniform Arguments {
  Heads q;
  Heads k;
  Heads v;
  Mask mask;
  Indices starts;
  Indices head_map;
  int items;
  int queries;
  int keys;
  int heads;
  int key_heads;
  int size;
  int value_size;
  float scale;
  float cap;
  int window;
  bool causal;
  Heads result;
  Heads log_sum_exp;
  Heads result_gradient;
  Floats summaries;
  Address q_gradient;
  Address k_gradient;
  Address v_gradient;
};

int index_at(Indices indices, int i) { return Ints(indices.data).at[i * indices.stride]; }
int tiles_for(int rows) { return ceil_div(rows, square_side); }

// Ranges of rows are from x up to y. This one shares a sequence with `row`, of `count` in all. Even
// bad starts stay within.
ivec2 sequence_around(int row, int count) {
  ivec2 rows = ivec2(0, count);
  for (int low = 0, high = starts.count; low < high;) {
    const int middle = (low + high) / 2;
    const int start = index_at(starts, middle);
    if (start <= row) {
      rows.x = max(rows.x, start);
      low = middle + 1;
    } else {
      rows.y = min(rows.y, start);
      high = middle;
    }
  }
  return rows;
}

// The keys that a query sees, but for the mask. Neither bound falls as the query rises.
ivec2 keys_of(int query) {
  const ivec2 around = sequence_around(query, keys);
  return ivec2(max(around.x, query + 1 - window), causal ? min(around.y, query + 1) : around.y);
}

// The queries that see a key, likewise.
ivec2 queries_of(int key) {
  const ivec2 around = sequence_around(key, queries);
  return ivec2(causal ? max(around.x, key) : around.x, key + min(around.y - key, window));
}

// Negative if the map names none that exists.
int key_head_of(int head) {
  if (!present(head_map.data)) return head / (heads / key_heads);
  const int mapped = index_at(head_map, head);
  return in_range(mapped, key_heads, bad_head) ? mapped : -1;
}

// What the mask, which must exist, adds to a score: -infinity if it hides the pair.
float mask_value(int item, int head, int query, int key) {
  const int at = item * mask.item_stride + head * mask.head_stride + query * mask.query_stride +
                 key * mask.key_stride;
  const float value = load_element(mask.data, mask.type, at);
  return value <= mask.lowest ? -infinity : value;
}

int offset_of(Heads of, int item, int row, int head) {
  return item * of.item_stride + row * of.row_stride + head * of.head_stride;
}

// Where a query's log-sum-exp is among the summaries. The mean of its weights' gradients follows.
int summary_of(int item, int head, int query) {
  return ((item * heads + head) * tiles_for(queries) * square_side + query) * 2;
}
