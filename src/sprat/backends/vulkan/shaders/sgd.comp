#version 460
#include "prelude.glsl"

// As gpu::SgdScalars.
layout(buffer_reference, buffer_reference_align = 4) buffer Scalars {
  float rate;
  float weight_decay;
  float momentum;
};

layout(binding = 0) uniform Arguments {
  Floats parameter;
  Floats gradient;
  Floats velocity;
  Scalars given;
  int count;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  float pull = gradient.at[at] + given.weight_decay * parameter.at[at];
  if (present(velocity)) velocity.at[at] = pull += given.momentum * velocity.at[at];
  parameter.at[at] -= given.rate * pull;
}
