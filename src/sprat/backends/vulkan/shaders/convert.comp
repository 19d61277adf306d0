// Every conversion passes through an i32, since one of its two types is an integer.
#version 460
#include "prelude.glsl"

#include "elements.glsl"

layout(binding = 0) uniform Arguments {
  Address x;
  Address result;
  int count;
  int from;
  int to;
};

int whole_number(int at) {
  if (from == i8) return signed_byte(x, at);
  if (from == i32) return Ints(x).at[at];
  const float value = Floats(x).at[at];
  if (abs(value) < 2147483648.0) return int(value);
  return value > 0 ? largest_int : value < 0 ? -largest_int - 1 : 0;
}

void main() {
  const int at = item_index();
  if (at >= count) return;
  const int value = whole_number(at);
  if (to == f32) Floats(result).at[at] = value;
  if (to == i32) Ints(result).at[at] = value;
  if (to == i8) Bytes(result).at[at] = uint8_t(uint(clamp(value, -128, 127)));
}
