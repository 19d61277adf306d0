// A workgroup takes one strip of one head through whole runs: those whose first token, modulo
// `runs_at_once`, is its own number. A team of threads shares each column of the state, and each
// member has every eighth row. They stay in registers, unless they need scratch.
#version 460
#include "prelude.glsl"

#include "delta_rule.glsl"

layout(constant_id = 1) const int kept_rows = 0;  // of a member; 0 with scratch

const int team = most_threads / delta_strip;

float kept[32];
shared vec4 sums_of_threads[team][delta_strip];
shared float query_squares_of_members[team];

int member() { return thread_index() / delta_strip; }
int own_rows() { return kept_rows != 0 ? kept_rows : ceil_div(key_size, team); }

int head;
int column;
int own_scratch;

float cell(int i, int row) {
  return kept_rows != 0 ? kept[i] : scratch.at[own_scratch + state_index(head, row, column)];
}

void set_cell(int i, int row, float value) {
  if (kept_rows != 0) {
    kept[i] = value;
  } else {
    scratch.at[own_scratch + state_index(head, row, column)] = value;
  }
}

// One exchange serves both products, since the new state is the old plus a multiple of the key.
void advance(int token) {
  const int query = query_of(token, head);
  const int key = key_of(token, head);
  vec4 sums = vec4(0);  // the state times the key and the query, and the key times both
  float query_squares = 0;
  [[unroll]] for (int i = 0; i < own_rows(); ++i) {
    const int row = i * team + member();
    if (row >= key_size) continue;
    const vec2 pair = vec2(x.at[key + row], x.at[query + row]);
    sums += vec4(cell(i, row) * pair, pair.x * pair);
    query_squares += pair.y * pair.y;
  }
  barrier();
  sums_of_threads[member()][column % delta_strip] = sums;
  if (column % delta_strip == 0) query_squares_of_members[member()] = query_squares;
  barrier();
  sums = vec4(0);
  query_squares = 0;
  [[unroll]] for (int i = 0; i < team; ++i) {
    sums += sums_of_threads[i][column % delta_strip];
    query_squares += query_squares_of_members[i];
  }

  const float decay = decay_of(token, head);
  const float scale = key_scale(sums.z);
  const float value = column < value_size ? x.at[values_of(token, head) + column] : 0;
  const float change = strength_of(token, head) * scale * (value - decay * scale * sums.x);
  if (member() == 0 && column < value_size) {
    result.at[results_of(token, head) + column] =
        (decay * sums.y + change * sums.w) * query_scale(query_squares);
  }
  Floats after = Floats(state_after(state, token));
  [[unroll]] for (int i = 0; i < own_rows(); ++i) {
    const int row = i * team + member();
    if (row >= key_size) continue;
    const float updated = decay * cell(i, row) + x.at[key + row] * change;
    set_cell(i, row, updated);
    if (present(after)) after.at[state_index(head, row, column)] = updated;
  }
}

void main() {
  int rest = group_index();
  column = take_digit(rest, strips) * delta_strip + thread_index() % delta_strip;
  head = take_digit(rest, value_heads);
  own_scratch = rest * state.state_size;
  for (int first = rest; first < state.tokens; first += runs_at_once) {
    if (!opens_run(state, first)) continue;
    Floats before = Floats(state_before(state, first));
    [[unroll]] for (int i = 0; i < own_rows(); ++i) {
      const int row = i * team + member();
      if (row >= key_size) continue;
      set_cell(i, row, present(before) ? before.at[state_index(head, row, column)] : 0);
    }
    int token = first;
    do {
      advance(token);
    } while (!closes_run(state, token++));
  }
}
