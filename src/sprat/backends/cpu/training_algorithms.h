// The CPU's algorithms for the operators that only training calls. They keep the promises of those
// in algorithms.h.
#pragma once

#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

Algorithm blocked_widened_linear(const InstructionSet& set);
Algorithm blocked_linear_backward(const InstructionSet& set);
Algorithm simd_activate(const InstructionSet& set);
Algorithm simd_adamw(const InstructionSet& set);
Algorithm simd_cross_entropy(const InstructionSet& set);
Algorithm simd_cross_entropy_backward(const InstructionSet& set);
Algorithm simd_dropout(const InstructionSet& set);
Algorithm simd_gate_backward(const InstructionSet& set);
Algorithm simd_gated_delta_backward(const InstructionSet& set);
Algorithm simd_norm_backward(const InstructionSet& set);
Algorithm simd_rotate(const InstructionSet& set);
Algorithm simd_scatter_rows(const InstructionSet& set);
Algorithm simd_sgd(const InstructionSet& set);
Algorithm simd_soft_cap_backward(const InstructionSet& set);
Algorithm simd_sum_squares(const InstructionSet& set);
/// These are plain loops, the same for every instruction set.
Algorithm threaded_binary();
Algorithm threaded_reduce();
Algorithm threaded_unary();

/// An input's floats from an element on, or null if it is absent.
inline float* floats_from(const Operand& operand, int64_t at) {
  return operand.present() ? operand.data<float>() + at : nullptr;
}

}  // namespace sprat::cpu
