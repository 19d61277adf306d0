// The three walks of a run that gpu/kernels/gated_delta_gradients.cpp explains. A workgroup has one
// value head, whose matrix [key_size, value_size] is in scratch. Threads take its columns to change
// it, and its rows to multiply it by a vector.
#version 460
#include "prelude.glsl"

#include "delta_rule.glsl"
#include "workgroup.glsl"

int head;

int cell_of(int row, int column) { return (group_index() * key_size + row) * value_size + column; }

void load(Address slot) {
  full_barrier();
  for (int j = thread_index(); j < value_size; j += thread_count()) {
    for (int i = 0; i < key_size; ++i) {
      scratch.at[cell_of(i, j)] = present(slot) ? Floats(slot).at[state_index(head, i, j)] : 0;
    }
  }
}

float squares_at(int start) {
  float squares = 0;
  for (int i = thread_index(); i < key_size; i += thread_count()) {
    squares += x.at[start + i] * x.at[start + i];
  }
  return group_sum(squares);
}

float row_times(int row, Address vector, int start) {
  float sum = 0;
  for (int j = 0; j < value_size; ++j) {
    sum += scratch.at[cell_of(row, j)] * SharedFloats(vector).at[start + j];
  }
  return sum;
}

// Between full barriers, as multiplying is.
void advance(int token) {
  const int key = key_of(token, head);
  const float scale = key_scale(squares_at(key));
  const float decay = decay_of(token, head);
  full_barrier();
  for (int j = thread_index(); j < value_size; j += thread_count()) {
    float recalled = 0;
    for (int i = 0; i < key_size; ++i) recalled += scratch.at[cell_of(i, j)] * x.at[key + i];
    const float miss = x.at[values_of(token, head) + j] - decay * scale * recalled;
    misses.at[results_of(token, head) + j] = miss;
    const float change = strength_of(token, head) * scale * miss;
    for (int i = 0; i < key_size; ++i) {
      scratch.at[cell_of(i, j)] = decay * scratch.at[cell_of(i, j)] + x.at[key + i] * change;
    }
  }
  full_barrier();
}

// Returns the token's share in the gradient of the decay's logarithm.
float step_back(int token) {
  const int query = query_of(token, head);
  const int key = key_of(token, head);
  const int values = values_of(token, head);
  const int results = results_of(token, head);
  const float q_scale = query_scale(squares_at(query));
  const float k_scale = key_scale(squares_at(key));
  const float strength = strength_of(token, head);
  float along_misses = 0;
  float balance = 0;
  for (int j = thread_index(); j < value_size; j += thread_count()) {
    const float pull = q_scale * gradient.at[results + j];
    float along_key = 0;
    for (int i = 0; i < key_size; ++i) {
      along_key += (scratch.at[cell_of(i, j)] += x.at[query + i] * pull) * x.at[key + i];
    }
    const float of_value = of_x.at[values + j] = strength * k_scale * along_key;
    along_misses += of_value * misses.at[results + j];
    balance -= of_value * x.at[values + j];
  }
  full_barrier();
  const int scaled = scaled_of(token, head);
  for (int i = thread_index(); i < key_size; i += thread_count()) {
    of_scaled.at[scaled + key_size + i] = strength * row_times(i, Address(misses), results);
    balance += q_scale * x.at[query + i] * of_scaled.at[scaled + i];
  }
  full_barrier();
  const float decay = decay_of(token, head);
  for (int j = thread_index(); j < value_size; j += thread_count()) {
    const float taken = k_scale * of_x.at[values + j];
    for (int i = 0; i < key_size; ++i) {
      scratch.at[cell_of(i, j)] = decay * (scratch.at[cell_of(i, j)] - x.at[key + i] * taken);
    }
  }
  along_misses = group_sum(along_misses);
  const int at = token * value_heads + head;
  if (thread_index() == 0) of_b.at[at] = along_misses * sigmoid(-b.at[at]);
  return group_sum(balance);
}

void differentiate(int first, int end) {
  load(state_before(state, first));
  for (int token = first; token < end; ++token) {
    advance(token);
    for (int i = thread_index(); i < key_size; i += thread_count()) {
      of_scaled.at[scaled_of(token, head) + i] =
          row_times(i, Address(gradient), results_of(token, head));
    }
  }
  load(0);
  float of_log_decay = 0;
  for (int token = end - 1; token >= first; --token) {
    of_log_decay += step_back(token);
    const float slope = rates.at[head] * sigmoid(decay_input(token, head));
    if (thread_index() == 0) of_a.at[token * value_heads + head] = of_log_decay * slope;
  }
  load(state_before(state, first));
  full_barrier();
  for (int token = first; token < end; ++token) {
    for (int i = thread_index(); i < key_size; i += thread_count()) {
      of_scaled.at[scaled_of(token, head) + key_size + i] -=
          decay_of(token, head) * row_times(i, Address(of_x), values_of(token, head));
    }
    advance(token);
  }
}

void main() {
  head = group_index() % value_heads;
  for (int first = group_index() / value_heads; first < state.tokens; first += runs_at_once) {
    if (!opens_run(state, first)) continue;
    int last = first;
    while (!closes_run(state, last)) ++last;
    differentiate(first, last + 1);
  }
}
