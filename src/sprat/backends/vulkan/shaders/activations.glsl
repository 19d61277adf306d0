// As ops/activation.h defines them.
#include "functions.glsl"

const int no_activation = 0, silu = 1, gelu_tanh = 2, logistic = 3, clamped_swish = 4, gelu = 5;
const float clamped_swish_limit = 7;
const float clamped_swish_slope = 1.702;
const float gelu_scale = 1.5957691216;
const float gelu_cubic = 0.044715;

float activated(int activation, float x) {
  switch (activation) {
    case silu: return x * sigmoid(x);
    case gelu_tanh: return x * sigmoid(gelu_scale * (x + gelu_cubic * x * x * x));
    case gelu: return x * normal_share(x);
    case logistic: return sigmoid(x);
    case clamped_swish:
      x = x > clamped_swish_limit ? clamped_swish_limit : x;
      return x * sigmoid(clamped_swish_slope * x);
  }
  return x;
}

// What an activation multiplies, as a gate for `value`.
float gated_factor(int activation, float value) {
  return activation == clamped_swish ? limited(value, clamped_swish_limit) + 1 : value;
}
