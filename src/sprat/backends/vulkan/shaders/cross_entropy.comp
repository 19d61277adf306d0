// A workgroup takes a token.
#version 460
#include "prelude.glsl"

#include "workgroup.glsl"

layout(binding = 0) uniform Arguments {
  Floats logits;
  Ints targets;
  Floats losses;
  Floats log_sum_exp;
  int classes;
};

void main() {
  const int token = group_index();
  const int target = targets.at[token];
  if (target < 0 || !in_range(target, classes, bad_target)) {
    if (thread_index() == 0) losses.at[token] = log_sum_exp.at[token] = 0;
    return;
  }
  const int row = token * classes;
  float largest = -infinity;
  for (int i = thread_index(); i < classes; i += thread_count()) {
    largest = max(largest, logits.at[row + i]);
  }
  largest = group_max(largest);
  float total = 0;
  for (int i = thread_index(); i < classes; i += thread_count()) {
    total += exp(logits.at[row + i] - largest);
  }
  total = group_sum(total);
  if (thread_index() != 0) return;
  const float log_total = isnan(total) ? total : log(total);
  losses.at[token] = largest - logits.at[row + target] + log_total;
  log_sum_exp.at[token] = largest + log_total;
}
