#pragma once

#include "sprat/nn/sublayer.h"
#include "sprat/ops/scoring.h"

namespace sprat::nn {

struct Attending {
  int64_t head_size;
  ops::Scoring scoring;
  /// Which of the step's rotations turns the queries and keys.
  std::optional<size_t> rope;
  /// Both optional, and as for ops::PagedAttention.
  Tensor sinks;
  Tensor slopes;
};

/// Causal attention, to the step's cache once the keys and values are written to it, or else within
/// each whole sequence. A layer that borrows another's keys and values gives none.
Tensor attend(const Step& step, const Attending& how, const Tensor& queries, const Tensor& keys,
              const Tensor& values);

}  // namespace sprat::nn
