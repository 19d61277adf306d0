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

  int64_t tokens() const { return x_.shape()[0]; }
  const IntegerKernels& kernels() const { return *set_.integers; }

 private:
  struct Quantised {
    Scheme scheme;
    Scratch<InputGroup> terms[2];
  };

  const Quantised* find(Scheme scheme) const;

  const InstructionSet& set_;
  const Tensor& x_;
  bool two_terms_;
  std::vector<Quantised> quantised_;
};

}  // namespace sprat::cpu
