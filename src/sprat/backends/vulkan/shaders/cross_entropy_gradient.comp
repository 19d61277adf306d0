#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Floats logits;
  Ints targets;
  Floats log_sum_exp;
  Floats gradient;
  Floats result;
  int classes;
  int count;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const int token = at / classes;
  const int target = targets.at[token];
  float slope = 0;
  if (target >= 0 && in_range(target, classes, bad_target)) {
    slope = exp(logits.at[at] - log_sum_exp.at[token]) - float(at % classes == target);
  }
  result.at[at] = slope * gradient.at[token];
}
