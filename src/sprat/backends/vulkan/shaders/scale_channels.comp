#version 460
#include "prelude.glsl"

#include "images.glsl"

layout(binding = 0) uniform Arguments {
  Images x;
  Images scale;
  Epilogue epilogue;
  Images result;
};

void main() {
  Place at;
  if (!own_place(result, at)) return;
  const float factor = present(scale.data) ? element_at(scale, at) : 1;
  set_element(result, at, finished(epilogue, at, element_at(x, at) * factor));
}
