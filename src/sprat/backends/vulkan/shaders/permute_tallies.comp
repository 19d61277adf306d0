// A thread counts one expert's choices in one part.
#version 460
#include "prelude.glsl"

#include "permute.glsl"

void main() {
  const int expert = item_index() % expert_count;
  const int part = item_index() / expert_count;
  if (part >= parts) return;
  int tally = 0;
  for (int i = part * part_size; i < min((part + 1) * part_size, choices); ++i) {
    tally += int(expert_of(i) == expert);
  }
  tallies.at[expert * parts + part] = tally;
}
