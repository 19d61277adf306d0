// Where a recurrence's runs of tokens begin and end, and where their states are.

// As ops/state_layout.h.
const int fresh_state = -1;
const int running_state = -2;
const int no_slot = -1;

// Of gpu::StateSlots.
struct States {
  Address states;
  Address reads;
  Address writes;
  int slots;
  int state_size;
  int tokens;
};

bool opens_run(States of, int token) {
  return token == 0 || Ints(of.reads).at[token] != running_state;
}

bool closes_run(States of, int token) { return token + 1 == of.tokens || opens_run(of, token + 1); }

// Absent if `slot` is `none`, or is out of range.
Address state_in(States of, int slot, int none) {
  const bool exists = slot != none && in_range(slot, of.slots, bad_slot);
  return exists ? of.states + 4ul * slot * of.state_size : 0;
}

// For a token that opens a run. Absent for zeros.
Address state_before(States of, int token) {
  return state_in(of, Ints(of.reads).at[token], fresh_state);
}

// Absent if it is not kept.
Address state_after(States of, int token) {
  return state_in(of, Ints(of.writes).at[token], no_slot);
}
