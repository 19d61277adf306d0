#version 460
#include "prelude.glsl"

#include "elements.glsl"

layout(constant_id = 1) const int type = f32;

layout(binding = 0) uniform Arguments {
  Address a;
  Address b;
  Address result;
  int count;
  float scale;
};

void main() {
  const int at = item_index();
  if (at >= count) return;
  const float addend = present(b) ? load_element(b, type, at) : 0;
  store_element(result, type, at, scale * (load_element(a, type, at) + addend));
}
