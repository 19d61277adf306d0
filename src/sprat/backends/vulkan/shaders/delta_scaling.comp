// A workgroup takes a query or a key. It adds up the value heads that share it, and undoes the
// scaling.
#version 460
#include "prelude.glsl"

#include "delta_rule.glsl"
#include "workgroup.glsl"

int sharer_of(int key_head, int n) {
  return tiled ? n * key_heads + key_head : key_head * (value_heads / key_heads) + n;
}

void main() {
  int rest = group_index();
  const bool is_key = take_digit(rest, 2) == 1;
  const int key_head = take_digit(rest, key_heads);
  const int token = rest;
  const int head = sharer_of(key_head, 0);
  const int start = is_key ? key_of(token, head) : query_of(token, head);

  float squares = 0;
  float along = 0;
  for (int i = thread_index(); i < key_size; i += thread_count()) {
    float sum = 0;
    for (int n = 0; n < value_heads / key_heads; ++n) {
      sum += of_scaled.at[scaled_of(token, sharer_of(key_head, n)) + (is_key ? key_size : 0) + i];
    }
    of_x.at[start + i] = sum;
    squares += x.at[start + i] * x.at[start + i];
    along += x.at[start + i] * sum;
  }
  squares = group_sum(squares);
  along = group_sum(along) / (squares + epsilon);
  const float scale = is_key ? key_scale(squares) : query_scale(squares);
  for (int i = thread_index(); i < key_size; i += thread_count()) {
    of_x.at[start + i] = scale * (of_x.at[start + i] - x.at[start + i] * along);
  }
}
