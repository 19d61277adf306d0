#version 460
#include "prelude.glsl"

#include "images.glsl"

layout(binding = 0) uniform Arguments {
  Images parts;
  Images sums;
};

void main() {
  Place at;
  if (!own_place(sums, at)) return;
  float sum = 0;
  for (Place from = at; from.item < parts.items; from.item += sums.items) {
    sum += element_at(parts, from);
  }
  set_element(sums, at, sum);
}
