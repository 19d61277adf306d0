// A workgroup takes a row.
#version 460
#include "prelude.glsl"

#include "workgroup.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Floats weight;
  Floats gradient;
  Floats sum_gradient;
  Floats of_x;
  Floats of_weight;
  int width;
  bool centred;
  float epsilon;
};

// The gradient of the normalised row.
float pull_at(int start, int i) {
  return gradient.at[start + i] * (present(weight) ? weight.at[i] : 1);
}

void main() {
  const int start = group_index() * width;
  float mean = 0;
  float mean_pull = 0;
  if (centred) {
    for (int i = thread_index(); i < width; i += thread_count()) {
      mean += x.at[start + i];
      mean_pull += pull_at(start, i);
    }
    mean = group_sum(mean) / width;
    mean_pull = group_sum(mean_pull) / width;
  }
  float squares = 0;
  float along = 0;
  for (int i = thread_index(); i < width; i += thread_count()) {
    const float apart = x.at[start + i] - mean;
    squares += apart * apart;
    along += apart * pull_at(start, i);
  }
  const float scale = inversesqrt(group_sum(squares) / width + epsilon);
  along = group_sum(along) / width * scale;
  for (int i = thread_index(); i < width; i += thread_count()) {
    const float normal = (x.at[start + i] - mean) * scale;
    const float passed = present(sum_gradient) ? sum_gradient.at[start + i] : 0;
    of_x.at[start + i] = (pull_at(start, i) - mean_pull - normal * along) * scale + passed;
    if (present(of_weight)) of_weight.at[start + i] = gradient.at[start + i] * normal;
  }
}
