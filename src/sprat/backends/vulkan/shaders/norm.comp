// A workgroup takes a row.
#version 460
#include "prelude.glsl"

#include "elements.glsl"
#include "workgroup.glsl"

layout(constant_id = 1) const int type = f32;

layout(binding = 0) uniform Arguments {
  Address x;
  Address addend;
  Floats weight;
  Floats bias;
  Address result;
  Address sum;
  int width;
  bool centred;
  float epsilon;
};

float value_at(int at) {
  const float value = load_element(x, type, at);
  return present(addend) ? rounded(type, value + load_element(addend, type, at)) : value;
}

void main() {
  const int start = group_index() * width;
  float mean = 0;
  if (centred) {
    for (int i = thread_index(); i < width; i += thread_count()) mean += value_at(start + i);
    mean = group_sum(mean) / width;
  }
  float squares = 0;
  for (int i = thread_index(); i < width; i += thread_count()) {
    const float apart = value_at(start + i) - mean;
    squares += apart * apart;
  }
  const float scale = inversesqrt(group_sum(squares) / width + epsilon);
  for (int i = thread_index(); i < width; i += thread_count()) {
    const float value = value_at(start + i);
    float normal = (value - mean) * scale;
    if (present(weight)) normal *= weight.at[i];
    if (present(bias)) normal += bias.at[i];
    if (present(sum)) store_element(sum, type, start + i, value);
    store_element(result, type, start + i, normal);
  }
}
