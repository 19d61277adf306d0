#version 460
#include "prelude.glsl"

#include "dense_attention.glsl"

void main() {
  const int i = item_index();
  if (i >= starts.count) return;
  const int start = index_at(starts, i);
  const bool follows = i == 0 ? start == 0 : start >= index_at(starts, i - 1);
  if (!follows || (i == starts.count - 1 && start != queries)) report(bad_start);
}
