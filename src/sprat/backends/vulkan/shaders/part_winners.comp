// A workgroup finds the largest logit of one part of a row, and the first token that has it.
#version 460
#include "prelude.glsl"

#include "workgroup.glsl"

layout(binding = 0) uniform Arguments {
  Floats logits;
  Ints winners;  // a logit's bits and its token, for each part
  int width;
  int parts;
  int part_size;
  int no_token;  // wins if any logit is not finite
};

void main() {
  const int first = group_index() % parts * part_size;
  const int start = group_index() / parts * width + first;
  float best = -infinity;
  int place = 0;
  for (int i = thread_index(); i < min(part_size, width - first); i += thread_count()) {
    float logit = logits.at[start + i];
    if (isnan(logit) || isinf(logit)) logit = infinity;
    if (logit <= best) continue;
    best = logit;
    place = i;
  }
  const float largest = group_max(best);
  const int earliest = -int(group_max(best == largest ? -place : -infinity));
  if (thread_index() != 0) return;
  winners.at[2 * group_index()] = floatBitsToInt(largest);
  winners.at[2 * group_index() + 1] = isinf(largest) ? no_token : first + earliest;
}
