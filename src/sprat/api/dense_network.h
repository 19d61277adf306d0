// Public, through sprat/sprat.h. The networks that `sprat predict` and `sprat serve` open.
#pragma once

#include "sprat/api/layers.h"

namespace sprat::nn {

/// Linear layers, each with an activation: linear, sigmoid, tanh, relu, gelu, silu or softmax; or
/// glu or swiglu, before which the Linear has twice the width and its gate in the second half.
class DenseNetwork : public Layer {
 public:
  /// A new one from each of `widths` to the next, so with one activation fewer.
  DenseNetwork(const std::vector<int64_t>& widths, std::vector<std::string> activations);
  /// One that shares the tensors of these layers, such as an MLP's. Throws unless they chain.
  DenseNetwork(std::vector<Linear> layers, std::vector<std::string> activations);

  /// From what save() wrote, or from a ZNN file of zig-nn.
  static DenseNetwork load(const std::string& path);
  /// As a safetensors file, which appears whole or not at all. Throws if a weight is not finite.
  void save(const std::string& path) const;

  Members members() override { return {{"layers", layers_}}; }
  Tensor forward(const Tensor& x) const override;

  const std::vector<Linear>& layers() const { return layers_; }
  const std::vector<std::string>& activations() const { return activations_; }
  /// Of its input, and of what each layer gives.
  std::vector<int64_t> widths() const;

 private:
  std::vector<Linear> layers_;
  std::vector<std::string> activations_;
};

}  // namespace sprat::nn
