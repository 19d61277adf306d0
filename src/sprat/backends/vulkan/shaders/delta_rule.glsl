// Where a value head finds its part of each token's inputs and results, and of a state.
#include "functions.glsl"
#include "states.glsl"

const int delta_strip = 32;

// The forward pass has none of the members from `gradient` on.
layout(binding = 0) uniform Arguments {
  States state;
  Floats x;
  Floats a;
  Floats b;
  Floats rates;
  Floats a_bias;
  Floats result;
  SharedFloats scratch;
  int runs_at_once;
  int key_heads;
  int key_size;
  int value_heads;
  int value_size;
  int strips;
  bool tiled;
  float epsilon;
  Floats gradient;
  SharedFloats of_x;
  Floats of_a;
  Floats of_b;
  SharedFloats misses;
  Floats of_scaled;
};

// These three are in x.
int query_of(int token, int head) {
  const int key_head = tiled ? head % key_heads : head / (value_heads / key_heads);
  return token * (2 * key_heads * key_size + value_heads * value_size) + key_head * key_size;
}
int key_of(int token, int head) { return query_of(token, head) + key_heads * key_size; }
int values_of(int token, int head) {
  return key_of(token, 0) + key_heads * key_size + head * value_size;
}

int results_of(int token, int head) { return (token * value_heads + head) * value_size; }

int state_index(int head, int row, int column) {
  const int strip = head * strips + column / delta_strip;
  return (strip * key_size + row) * delta_strip + column % delta_strip;
}

// Where the gradients of a scaled query are in `of_scaled`. Those of the key follow.
int scaled_of(int token, int head) { return (token * value_heads + head) * 2 * key_size; }

float decay_input(int token, int head) {
  return a.at[token * value_heads + head] + a_bias.at[head];
}
float decay_of(int token, int head) {
  return exp(rates.at[head] * softplus(decay_input(token, head)));
}
float strength_of(int token, int head) { return sigmoid(b.at[token * value_heads + head]); }

// From the sum of the squares.
float key_scale(float squares) { return inversesqrt(squares + epsilon); }
float query_scale(float squares) { return inversesqrt((squares + epsilon) * key_size); }
