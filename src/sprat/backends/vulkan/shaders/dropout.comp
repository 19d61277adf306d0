// It drops the very elements that the CPU does, by the bits of ops/random_bits.h.
#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Words seed;
  Floats result;
  int count;
  int seed_words;
  uint first_position;
  uint threshold;
  float kept_share;
};

uint scrambled(uint bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

uint random_bits(uvec2 key, uint position) {
  return scrambled(scrambled(position ^ key.x) + key.y);
}

void main() {
  const int at = item_index();
  if (at >= count) return;
  uvec2 key = uvec2(1, 2);
  for (int i = 0; i < seed_words; ++i) {
    key = uvec2(random_bits(key, seed.at[i]), random_bits(uvec2(key.y, ~key.x), seed.at[i]));
  }
  result.at[at] = random_bits(key, first_position + at) < threshold ? 0 : x.at[at] / kept_share;
}
