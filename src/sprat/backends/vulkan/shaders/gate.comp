// Without values, it is the activation alone.
#version 460
#include "prelude.glsl"

#include "activations.glsl"

layout(binding = 0) uniform Arguments {
  Floats gates;
  Floats values;
  Floats result;
  int count;
  int share;
  int activation;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float factor = present(values) ? gated_factor(activation, values.at[at]) : 1;
  result.at[at] = activated(activation, gates.at[at / share]) * factor;
}
