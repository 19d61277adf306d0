#pragma once

#include <span>
#include <vector>

#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

/// The part of a product's output that one task computes.
struct OutputBlock {
  int64_t first_token;
  int64_t tokens;
  int64_t first_panel;
  int64_t panels;
  /// Where the weight's columns begin in a row of the activations.
  int64_t first_column = 0;
};

/// The activations of a call, made ready for each format that they will meet.
class ProductInput {
 public:
  /// With `two_terms`, quantised weights meet a second 8-bit term that holds what the first lost.
  ProductInput(const InstructionSet& set, const Tensor& x, bool two_terms);

  /// Quantises the activations for this weight, unless an earlier one needed the same.
  void prepare_for(const Weight& weight);

  /// Writes a block of x · weightᵀ + bias to `out`, which points at the block's first element.
  /// Returns the block's width.
  int64_t multiply(const Weight& weight, const float* bias, const OutputBlock& block, float* out,
                   int64_t out_stride) const;

  /// Writes a block of activation(x · gateᵀ + gate_bias), as a gate on x · upᵀ + up_bias if there
  /// is an `up`. `weights` are those four operands, or the first two.
  void multiply_gated(Activation activation, Inputs weights, const OutputBlock& block, float* out,
                      int64_t out_stride) const;

  /// The most tokens that a block should have.
  int64_t most_block_tokens(const Weight& weight) const;

  int64_t tokens() const { return x_.shape()[0]; }
  const IntegerKernels& kernels() const { return *set_.integers; }

 private:
  struct Quantised {
    Scheme scheme;
    void (*multiply)(const Product&);
    Scratch<InputGroup> terms[2];
  };

  const Quantised* find(Scheme scheme) const;

  const InstructionSet& set_;
  const Tensor& x_;
  bool two_terms_;
  std::vector<Quantised> quantised_;
};

Objection needs_panels(Inputs in);

/// Describes a product on panels, which `run(set, op, inputs, outputs)` computes.
template <class Op>
Algorithm on_panels(const InstructionSet& set,
                    void (*run)(const InstructionSet&, const Op&, Inputs, Outputs)) {
  Numerics numerics = numerics_of(set);
  numerics.rounds_activations = true;
  Algorithm algorithm = make_algorithm<Op>(
      "panels", numerics,
      [set, run](const Op& op, Inputs in, Outputs out) { run(set, op, in, out); });
  algorithm.objection = [](const Operator&, Inputs in) { return needs_panels(in); };
  return algorithm;
}

}  // namespace sprat::cpu
