// A thread takes one channel of one token. Whatever reads or writes a slot is left to the thread of
// the run's first token, which keeps it in order.
#version 460
#include "prelude.glsl"

#include "activations.glsl"
#include "states.glsl"

const int most_taps = 16;

layout(binding = 0) uniform Arguments {
  States state;
  Floats x;
  Floats weight;
  Floats bias;
  Floats result;
  int channels;
  int taps;
  int activation;
};

// The rows before the run, newest first.
float history[most_taps];

// `first` is the token that opens the run.
float x_at(int token, int first, int channel) {
  return token >= first ? x.at[token * channels + channel] : history[first - 1 - token];
}

void write_result(int token, int first, int channel) {
  float sum = present(bias) ? bias.at[channel] : 0;
  for (int tap = 0; tap < taps; ++tap) {
    sum += weight.at[tap * channels + channel] * x_at(token - taps + 1 + tap, first, channel);
  }
  result.at[token * channels + channel] = activated(activation, sum);
}

void lead_run(int first, int channel) {
  Floats before = Floats(state_before(state, first));
  for (int i = 0; i < taps - 1; ++i) {
    history[i] = present(before) ? before.at[(taps - 2 - i) * channels + channel] : 0;
  }
  int token = first;
  do {
    if (token < first + taps - 1) write_result(token, first, channel);
    Floats after = Floats(state_after(state, token));
    for (int i = 0; present(after) && i < taps - 1; ++i) {
      after.at[(taps - 2 - i) * channels + channel] = x_at(token - i, first, channel);
    }
  } while (!closes_run(state, token++));
}

void main() {
  const int token = item_index() / channels;
  const int channel = item_index() % channels;
  if (token >= state.tokens) return;
  int behind = 0;
  while (behind < taps - 1 && !opens_run(state, token - behind)) ++behind;
  if (opens_run(state, token)) lead_run(token, channel);
  if (behind == taps - 1) write_result(token, 0, channel);
}
