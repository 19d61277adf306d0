// A thread chooses among the winners of one row's parts.
#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Ints winners;
  Ints tokens;
  int rows;
  int parts;
};

void main() {
  if (item_index() >= rows) return;
  float best = -infinity;
  int winner = 0;
  for (int part = item_index() * parts; part < (item_index() + 1) * parts; ++part) {
    const float logit = intBitsToFloat(winners.at[2 * part]);
    winner = logit > best ? part : winner;
    best = max(best, logit);
  }
  tokens.at[item_index()] = winners.at[2 * winner + 1];
}
