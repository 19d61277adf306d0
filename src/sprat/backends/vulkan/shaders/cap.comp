// A soft cap or a clamp; or, given a gradient, theirs.
#version 460
#include "prelude.glsl"

#include "functions.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Floats gradient;
  Floats result;
  int count;
  float cap;
  bool is_soft;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float value = x.at[at];
  if (!present(gradient)) {
    result.at[at] = is_soft ? cap * hyperbolic_tangent(value / cap) : limited(value, cap);
  } else if (is_soft) {  // here x is the capped value
    result.at[at] = gradient.at[at] * ((cap - value) / cap) * (1 + value / cap);
  } else {
    result.at[at] = abs(value) > cap ? 0 : gradient.at[at];
  }
}
