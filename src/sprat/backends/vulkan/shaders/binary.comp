#version 460
#include "prelude.glsl"

#include "axes.glsl"

// As ops::BinaryFunction.
const int add = 0, subtract = 1, multiply = 2, divide = 3, maximum = 4, minimum = 5, less = 6;
const int less_or_same = 7, same = 8, different = 9;

layout(binding = 0) uniform Arguments {
  Floats lefts;
  Floats rights;
  Floats result;
  int count;
  int function;
  Axis axes[rank];
};

float value_of(float a, float b) {
  switch (function) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case maximum: return isnan(b) || a < b ? b : a;
    case minimum: return isnan(b) || b < a ? b : a;
    case less: return float(a < b);
    case less_or_same: return float(a <= b);
    case same: return float(a == b);
    case different: return float(a != b);
  }
  return b != 0 ? a : 0;
}

void main() {
  if (item_index() >= count) return;
  const ivec2 at = offsets_at(axes, item_index());
  result.at[item_index()] = value_of(lefts.at[at.x], rights.at[at.y]);
}
