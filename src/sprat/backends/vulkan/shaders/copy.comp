#version 460
#include "prelude.glsl"

#include "axes.glsl"
#include "elements.glsl"

layout(constant_id = 1) const int from_type = f32;
layout(constant_id = 2) const int to_type = f32;

layout(binding = 0) uniform Arguments {
  Address from;
  Address to;
  int count;
  Axis axes[rank];
};

void main() {
  if (item_index() >= count) return;
  const ivec2 at = offsets_at(axes, item_index());
  if (from_type == f32 && to_type == f32) {  // or i32, whose bits a float might not keep
    Words(to).at[at.y] = Words(from).at[at.x];
    return;
  }
  const float value =
      from_type == i8 ? signed_byte(from, at.x) : load_element(from, from_type, at.x);
  if (to_type == i8) {
    Bytes(to).at[at.y] = uint8_t(uint(int(value)));
  } else {
    store_element(to, to_type, at.y, value);
  }
}
