// Optimisers with PyTorch's meanings and defaults. They change contiguous f32 parameters in place,
// so a step comes after a Tape's scope, or within a Pause.
#pragma once

#include <span>
#include <vector>

#include "sprat/tensor/tensor.h"

namespace sprat::train {

class Optimiser {
 public:
  /// All that a step depends on besides its arguments. A resumed run must restore it.
  struct State {
    int64_t steps = 0;
    /// The same number of vectors for each parameter, in the parameters' order.
    std::vector<Tensor> moments;
  };

  virtual ~Optimiser() = default;

  /// Takes a gradient for each parameter. If one does not fit, it throws and changes nothing.
  void step(std::span<const Tensor> gradients, double learning_rate);

  const std::vector<Tensor>& parameters() const { return parameters_; }
  State& state() { return state_; }

 protected:
  Optimiser(std::vector<Tensor> parameters, size_t moments_each);

  /// For the step whose number is `step`, counting from 1.
  virtual std::vector<float> scalars(int64_t step, double learning_rate) const = 0;
  virtual void update(const Tensor& parameter, const Tensor& gradient,
                      std::span<const Tensor> moments, const Tensor& scalars) const = 0;

 private:
  std::vector<Tensor> parameters_;
  size_t moments_each_;
  State state_;
};

struct SgdOptions {
  double momentum = 0;
  double weight_decay = 0;
};

class Sgd final : public Optimiser {
 public:
  explicit Sgd(std::vector<Tensor> parameters, const SgdOptions& options = {});

 private:
  std::vector<float> scalars(int64_t step, double learning_rate) const override;
  void update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
              const Tensor& scalars) const override;

  SgdOptions options_;
};

struct AdamWOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

class AdamW final : public Optimiser {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {});

 private:
  std::vector<float> scalars(int64_t step, double learning_rate) const override;
  void update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
              const Tensor& scalars) const override;

  AdamWOptions options_;
};

/// Replaces the gradients with scaled ones if their joint norm is above `most`, which may be
/// infinity. Returns the norm that they had, or throws if it is not finite.
double clip_gradient_norm(std::span<Tensor> gradients, double most);

}  // namespace sprat::train
