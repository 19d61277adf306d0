// A thread takes one pair of one token.
#version 460
#include "prelude.glsl"

#include "angles.glsl"

layout(binding = 0) uniform Arguments {
  Ints positions;
  Floats frequencies;
  Floats table;
  int tokens;
  int pairs;
  float magnitude;
};

void main() {
  const int token = item_index() / pairs;
  const int pair = item_index() % pairs;
  if (token >= tokens) return;
  const vec2 point = magnitude * cosine_and_sine(positions.at[token] * frequencies.at[pair]);
  table.at[token * 2 * pairs + pair] = point.x;
  table.at[token * 2 * pairs + pairs + pair] = point.y;
}
