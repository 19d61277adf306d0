// A workgroup takes a tile of the mask, and each of its 64 threads a key.
#version 460
#include "prelude.glsl"

#include "dense_attention.glsl"
#include "workgroup.glsl"

void main() {
  int rest = group_index();
  const int key = take_digit(rest, tiles_for(keys)) * square_side + thread_index();
  const int first = take_digit(rest, tiles_for(queries)) * square_side;
  const int head = take_digit(rest, mask.distinct_heads);
  bool shows = false;
  bool adds = false;
  for (int query = first; key < keys && query < min(first + square_side, queries); ++query) {
    const float value = mask_value(rest, head, query, key);
    shows = shows || value != -infinity;
    adds = adds || value != 0;
  }
  shows = group_max(float(shows)) != 0;
  adds = group_max(float(adds)) != 0;
  const uint kind = shows ? (adds ? mixed : clear) : hidden;
  if (thread_index() == 0) Bytes(mask.kinds).at[group_index()] = uint8_t(kind);
}
