#version 460
#include "prelude.glsl"

#include "functions.glsl"

layout(binding = 0) uniform Arguments {
  Floats logits;
  Floats targets;
  Floats result;
  int count;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float logit = logits.at[at];
  // The large terms cancel before the small one is added.
  precise float loss = max(logit, 0) - logit * targets.at[at] + log_of_one_plus(exp(-abs(logit)));
  result.at[at] = loss;
}
