// A workgroup takes those elements of one head that share a scale: of a token's queries, then of
// its keys, then of its values.
#version 460
#include "prelude.glsl"

#include "cache.glsl"
#include "turned.glsl"
#include "workgroup.glsl"

layout(binding = 0) uniform Arguments {
  Cache cache;
  Floats queries;
  Floats keys;
  Floats values;
  Floats rotations;
  Ints slots;
  Floats result;
  int query_heads;
  int all_heads;
  int pairs;
};

void store(Address head, bool is_value, int position, int i, float value) {
  const int at = element_index(cache, is_value, position, i);
  if (cache_type != i8) {
    if (i < cache.head_size) store_element(head, cache_type, at, value);
    return;
  }
  const float unit = group_max(isnan(value) ? infinity : abs(value)) / 127;
  if (thread_index() == 0) {
    store_element(head, f16, scale_index(cache, is_value, position, i), unit);
  }
  // A half rounds away from zero, as on the CPU.
  const float level = unit > 1.2e-38 && !isinf(unit) ? floor(abs(value) * (1 / unit) + 0.5) : 0;
  if (i < cache.head_size) Bytes(head).at[at] = uint8_t(uint(int(value < 0 ? -level : level)));
}

void main() {
  const int size = cache.head_size;
  const int groups = ceil_div(size, scale_group);
  const int i = group_index() % groups * scale_group + thread_index();
  const int token = group_index() / groups / all_heads;
  int head = group_index() / groups % all_heads;
  if (head < query_heads) {
    const int start = (token * query_heads + head) * size;
    if (i < size) result.at[start + i] = turned(queries, start, i, rotations, token, pairs, 1);
    return;
  }
  const bool is_value = head - query_heads >= cache.heads;
  head = (head - query_heads) % cache.heads;
  const int slot = slots.at[token];
  if (!in_range(slot < 0 ? -1 : slot / page_positions, cache.page_count, bad_slot)) return;

  const int start = (token * cache.heads + head) * size;
  float value = 0;
  if (i < size) {
    value = is_value ? values.at[start + i] : turned(keys, start, i, rotations, token, pairs, 1);
  }
  store(cached_head(cache, slot / page_positions, head), is_value, slot % page_positions, i, value);
}
