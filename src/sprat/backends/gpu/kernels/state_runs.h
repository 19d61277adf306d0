// Where a recurrent kernel's runs of tokens begin and end, and where their states are.
#pragma once

#include "sprat/backends/gpu/kernels/recurrent.h"
#include "sprat/backends/gpu/prelude/prelude.h"
#include "sprat/ops/state_layout.h"

namespace sprat::gpu {

SPRAT_DEVICE bool opens_run(const StateSlots& state, int token) {
  return token == 0 || state.reads[token] != running_state;
}

SPRAT_DEVICE bool closes_run(const StateSlots& state, int token) {
  return token + 1 >= state.tokens || state.reads[token + 1] != running_state;
}

/// Null if `slot` is `none`, or is out of range.
SPRAT_DEVICE float* state_in(const StateSlots& state, int slot, int none) {
  if (slot == none || !in_range(slot, state.slots, Finding::slot, state.finding)) return nullptr;
  return state.states + slot * state.state_size;
}

/// For a token that opens a run. Null for zeros.
SPRAT_DEVICE const float* state_before(const StateSlots& state, int token) {
  return state_in(state, state.reads[token], fresh_state);
}

/// Null if it is not kept.
SPRAT_DEVICE float* state_after(const StateSlots& state, int token) {
  return state_in(state, state.writes[token], no_slot);
}

SPRAT_DEVICE int warp_min(int value) {
  return warp_reduce(value, [](int a, int b) { return lesser(a, b); });
}

}  // namespace sprat::gpu
