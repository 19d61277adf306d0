// Public, through sprat/sprat.h. Layers with PyTorch's meanings, names of parameters and first
// values. A bias that was not wanted is undefined.
#pragma once

#include "sprat/api/math.h"
#include "sprat/api/module.h"

namespace sprat::nn {

/// Such as relu or gelu_tanh.
using ActivationFunction = Tensor (*)(const Tensor&);

struct Linear : Layer {
  Linear(int64_t in_features, int64_t out_features, bool has_bias = true);

  Members members() override { return {{"weight", weight}, {"bias", bias}}; }
  Tensor forward(const Tensor& x) const override;

  Tensor weight;  ///< [out_features, in_features]
  Tensor bias;
};

/// Takes i32 indices of any shape.
struct Embedding : Layer {
  Embedding(int64_t count, int64_t width);

  Members members() override { return {{"weight", weight}}; }
  Tensor forward(const Tensor& x) const override { return weight[x]; }

  Tensor weight;
};

/// The two norms work along the last dimension.
struct LayerNorm : Layer {
  explicit LayerNorm(int64_t width, double epsilon = 1e-5, bool has_bias = true);

  Members members() override { return {{"weight", weight}, {"bias", bias}}; }
  Tensor forward(const Tensor& x) const override;

  Tensor weight;
  Tensor bias;
  double eps;
};

struct RMSNorm : Layer {
  explicit RMSNorm(int64_t width, double epsilon = 0x1p-23);

  Members members() override { return {{"weight", weight}}; }
  Tensor forward(const Tensor& x) const override;

  Tensor weight;
  double eps;
};

struct Dropout : Layer {
  explicit Dropout(double probability = 0.5) : p(probability) {}

  Tensor forward(const Tensor& x) const override;

  double p;
};

/// A function as a layer.
template <ActivationFunction Function>
struct Applied : Layer {
  Tensor forward(const Tensor& x) const override { return Function(x); }
};

using GELU = Applied<gelu>;
using ReLU = Applied<relu>;
using Sigmoid = Applied<sigmoid>;
using SiLU = Applied<silu>;
using Tanh = Applied<tanh>;

/// These two halve the last dimension, as functional::glu() and swiglu() do. A gated layer is a
/// Linear of twice the width, and then one of them.
struct GLU : Layer {
  Tensor forward(const Tensor& x) const override;
};

struct SwiGLU : Layer {
  Tensor forward(const Tensor& x) const override;
};

/// Linear layers from each of `widths` to the next, with an activation between them.
struct MLP : Layer {
  explicit MLP(const std::vector<int64_t>& widths, ActivationFunction between = relu);

  Members members() override { return {{"layers", layers}}; }
  Tensor forward(const Tensor& x) const override;

  std::vector<Linear> layers;
  ActivationFunction activation;
};

/// Layers in turn, named "0", "1" and so on. It can be moved but not copied.
class Sequential : public Layer {
 public:
  template <std::derived_from<Layer>... Layers>
  explicit Sequential(Layers... layers) {
    (push_back(std::move(layers)), ...);
  }
  Sequential(Sequential&&) = default;
  Sequential& operator=(Sequential&&) = default;

  template <std::derived_from<Layer> Next>
  void push_back(Next layer) {
    layers_.push_back(std::make_unique<Next>(std::move(layer)));
  }

  int64_t size() const { return std::ssize(layers_); }
  Layer& operator[](int64_t index) const;

  Members members() override;
  Tensor forward(const Tensor& x) const override;

 private:
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace sprat::nn
