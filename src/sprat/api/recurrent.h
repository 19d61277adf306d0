// Public, through sprat/sprat.h.
#pragma once

#include "sprat/api/module.h"

namespace sprat::nn {

/// One layer of gated recurrent units, as PyTorch's is with batch_first. From x [batch, length,
/// input], it gives the state after each position: [batch, length, hidden].
struct GRU : Layer {
  GRU(int64_t input_size, int64_t hidden_size);

  Members members() override;
  Tensor forward(const Tensor& x) const override { return (*this)(x, {}); }

  using Layer::operator();
  /// From a first state [batch, hidden], or from zeros if that is undefined.
  Tensor operator()(const Tensor& x, const Tensor& first_state) const;

  /// The rows of each are for the reset gate, the update gate and the new state, in turn.
  Tensor weight_ih;
  Tensor weight_hh;
  Tensor bias_ih;
  Tensor bias_hh;
};

}  // namespace sprat::nn
