// Public, through sprat/sprat.h. Optimisers with PyTorch's meanings and defaults.
#pragma once

#include "sprat/api/module.h"

namespace sprat::optim {

/// Changes contiguous f32 parameters in place. For groups with settings of their own, use several.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Clears the gradients, which otherwise add up over calls of backward().
  void zero_grad();
  /// Follows the grad() of each parameter that has one. Throws if none has.
  void step();
  /// Follows a given gradient for each. If one does not fit, it throws and changes nothing.
  void step(std::span<const Tensor> gradients, double learning_rate);

  double lr() const { return lr_; }
  void set_lr(double learning_rate);
  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// The state as tensors, for save_file(). They are not copied, so later steps change them.
  StateDict state_dict() const;
  /// Copies values in. If anything does not fit, it throws and changes nothing.
  void load_state_dict(const StateDict& saved);

  // The rest is internal.

  /// All that a step depends on besides gradients and settings. A resumed run must restore it.
  struct State {
    int64_t steps = 0;
    /// The same number of vectors for each parameter, in the parameters' order.
    std::vector<Tensor> moments;
    /// For each parameter, the steps at which it had no gradient.
    std::vector<int64_t> skipped;
  };

  State& state() { return state_; }

 private:
  friend class SGD;
  friend class AdamW;

  Optimizer(std::vector<Tensor> parameters, double learning_rate, size_t moments_each);

  /// For the step whose number is `step`, counting from 1.
  virtual std::vector<float> scalars(int64_t step, double learning_rate) const = 0;
  virtual void update(const Tensor& parameter, const Tensor& gradient,
                      std::span<const Tensor> moments, const Tensor& scalars) const = 0;
  void follow(std::span<const Tensor> gradients, double learning_rate);

  std::vector<Tensor> parameters_;
  double lr_ = 0;
  size_t moments_each_;
  State state_;
};

struct SGDOptions {
  double momentum = 0;
  double weight_decay = 0;
};

class SGD final : public Optimizer {
 public:
  SGD(std::vector<Tensor> parameters, double learning_rate, const SGDOptions& options = {});
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {})
      : SGD(std::move(parameters), 1e-3, options) {}

 private:
  std::vector<float> scalars(int64_t step, double learning_rate) const override;
  void update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
              const Tensor& scalars) const override;

  SGDOptions options_;
};

struct AdamWOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0.01;
};

class AdamW final : public Optimizer {
 public:
  AdamW(std::vector<Tensor> parameters, double learning_rate, const AdamWOptions& options = {});
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {})
      : AdamW(std::move(parameters), 1e-3, options) {}

 private:
  std::vector<float> scalars(int64_t step, double learning_rate) const override;
  void update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
              const Tensor& scalars) const override;

  AdamWOptions options_;
};

}  // namespace sprat::optim

namespace sprat::nn::utils {

/// Scales the parameters' gradients down if their joint norm is above `max_norm`, which may be
/// infinity. Returns the norm that they had, or throws if it is not finite.
double clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm);

}  // namespace sprat::nn::utils
