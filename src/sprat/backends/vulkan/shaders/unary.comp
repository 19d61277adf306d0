// GLSL leaves a function undefined outside its domain, so those cases are written out as in C.
#version 460
#include "prelude.glsl"

#include "angles.glsl"

// As ops::UnaryFunction.
const int absolute = 0, cosine = 1, exponential = 2, logarithm = 3, power = 4, relu = 5, sine = 6;

layout(binding = 0) uniform Arguments {
  Floats x;
  Floats result;
  int count;
  int function;
  float exponent;
};

float raised(float base) {
  if (exponent == 0) return 1;
  if (exponent == 2) return base * base;
  const float size = abs(base);
  const bool is_extreme = size == 0 || isinf(size);
  if (base < 0 && !is_extreme && exponent != round(exponent)) return not_a_number;
  float magnitude = size == 1 || isnan(size) ? size : pow(size, exponent);
  if (is_extreme) magnitude = (size == 0) == (exponent > 0) ? 0 : infinity;
  return base < 0 && mod(exponent, 2) == 1 ? -magnitude : magnitude;
}

float value_of(float given) {
  switch (function) {
    case absolute: return abs(given);
    case cosine: return cosine_and_sine(given).x;
    case exponential: return exp(given);
    case logarithm: return given > 0 ? log(given) : given == 0 ? -infinity : not_a_number;
    case power: return raised(given);
    case relu: return given < 0 ? 0 : given;
    case sine: return cosine_and_sine(given).y;
  }
  return given >= 0 ? sqrt(given) : not_a_number;
}

void main() {
  if (item_index() < count) result.at[item_index()] = value_of(x.at[item_index()]);
}
