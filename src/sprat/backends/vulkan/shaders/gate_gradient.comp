#version 460
#include "prelude.glsl"

#include "activations.glsl"

layout(binding = 0) uniform Arguments {
  Floats gates;
  Floats values;
  Floats gradient;
  Floats of_gates;
  Floats of_values;
  int count;
  int activation;
};

// Of x * sigmoid(y), where `stretch` is x times the derivative of y.
float swish_slope(float y, float stretch) { return sigmoid(y) * (1 + stretch * sigmoid(-y)); }

float slope_at(float x) {
  const float cubic = gelu_cubic * x * x * x;
  const float steep = clamped_swish_slope * x;
  switch (activation) {
    case silu: return swish_slope(x, x);
    case gelu_tanh: return swish_slope(gelu_scale * (x + cubic), gelu_scale * (x + 3 * cubic));
    case gelu: return normal_share(x) + x * normal_density(x);
    case logistic: return sigmoid(x) * sigmoid(-x);
    case clamped_swish: return x > clamped_swish_limit ? 0 : swish_slope(steep, steep);
  }
  return 1;
}

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float gate = gates.at[at];
  float pull = gradient.at[at];
  if (present(values)) {
    const float value = values.at[at];
    const bool is_cut = activation == clamped_swish && abs(value) > clamped_swish_limit;
    of_values.at[at] = is_cut ? 0 : pull * activated(activation, gate);
    pull *= gated_factor(activation, value);
  }
  of_gates.at[at] = pull * slope_at(gate);
}
