#version 460
#include "prelude.glsl"

// As gpu::AdamWScalars.
layout(buffer_reference, buffer_reference_align = 4) buffer Scalars {
  float mean_share;
  float square_share;
  float kept;
  float stride;
  float root_scale;
  float epsilon;
};

layout(binding = 0) uniform Arguments {
  Floats parameter;
  Floats gradient;
  Floats means;
  Floats squares;
  Scalars given;
  int count;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float pull = gradient.at[at];
  const float mean = means.at[at] += given.mean_share * (pull - means.at[at]);
  const float square = squares.at[at] += given.square_share * (pull * pull - squares.at[at]);
  const float change = mean / (sqrt(square) * given.root_scale + given.epsilon);
  parameter.at[at] = given.kept * parameter.at[at] - given.stride * change;
}
