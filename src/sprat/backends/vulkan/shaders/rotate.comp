#version 460
#include "prelude.glsl"

#include "turned.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Floats rotations;
  Floats result;
  int count;
  int width;
  int head_size;
  int pairs;
  bool backwards;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const int i = at % head_size;
  result.at[at] = turned(x, at - i, i, rotations, at / width, pairs, backwards ? -1 : 1);
}
