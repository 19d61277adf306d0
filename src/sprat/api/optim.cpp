#include "sprat/api/optim.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sprat/api/arguments.h"
#include "sprat/api/clipping.h"
#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/gradients/history.h"
#include "sprat/ops/updates.h"

namespace sprat::optim {
namespace {

void expect_within(std::string_view name, double value, double end = INFINITY) {
  if (value >= 0 && value < end) return;
  fail(Fault::argument, "{} should be at least 0 and below {}, not {}", name, end, value);
}

// The state under names. "steps" holds the optimiser's count, and then each parameter's skipped.
struct NamedState : nn::Module {
  explicit NamedState(const Optimizer::State& state) : moments(state.moments) {
    std::vector<int32_t> counts = {static_cast<int32_t>(state.steps)};
    counts.insert(counts.end(), state.skipped.begin(), state.skipped.end());
    steps = Tensor::of(counts);
  }

  nn::Members members() override {
    nn::Members all = {{"steps", steps}};
    for (Tensor& moment : moments)
      all.emplace_back(formatted("moments.{}", all.size() - 1), moment);
    return all;
  }

  Tensor steps;
  Tensors moments;
};

}  // namespace

Optimizer::Optimizer(std::vector<Tensor> parameters, double learning_rate, size_t moments_each)
    : parameters_(std::move(parameters)), moments_each_(moments_each) {
  set_lr(learning_rate);
  state_.skipped.resize(parameters_.size());
  std::set<const float*> seen;
  for (const Tensor& parameter : parameters_) {
    if (checked(parameter).type() != DType::f32 || !parameter.contiguous()) {
      fail(Fault::argument, "a parameter should be contiguous f32, and {} is not that",
           Operand(parameter).text());
    }
    if (parameter.bytes() > 0 && !seen.insert(parameter.data<float>()).second) {
      fail(Fault::argument, "the parameter {} is given twice", parameter.shape().text());
    }
    for (size_t i = 0; i < moments_each; ++i) {
      state_.moments.push_back(ops::filled({parameter.shape().count()}, 0, parameter.device()));
    }
  }
}

void Optimizer::set_lr(double learning_rate) {
  expect_within("the learning rate", learning_rate);
  lr_ = learning_rate;
}

StateDict Optimizer::state_dict() const { return NamedState(state_).state_dict(); }

void Optimizer::load_state_dict(const StateDict& saved) {
  NamedState named(state_);
  if (const auto steps = saved.find("steps"); steps != saved.end()) {
    const std::vector<int32_t> counts = steps->second.to_vector<int32_t>();
    if (std::ranges::any_of(counts,
                            [&](int32_t count) { return count < 0 || count > counts[0]; })) {
      fail(Fault::argument, "load_state_dict: no optimiser has the steps [{}]", join(counts));
    }
  }
  named.load_state_dict(saved);
  const std::vector<int32_t> counts = named.steps.to_vector<int32_t>();
  state_.steps = counts[0];
  state_.skipped.assign(counts.begin() + 1, counts.end());
}

void Optimizer::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.set_grad({});
}

void Optimizer::step() {
  Tensors gradients = parameters_;
  for (Tensor& each : gradients) each = History::lend_gradient(each);
  if (std::ranges::none_of(gradients, &Tensor::defined)) {
    fail(Fault::argument,
         "step: no parameter has a gradient; call backward() first, and make the optimiser after "
         "moving the model");
  }
  const NoGrad paused;
  follow(gradients, lr_);
}

void Optimizer::step(std::span<const Tensor> gradients, double learning_rate) {
  expect_within("the learning rate", learning_rate);
  if (gradients.size() != parameters_.size()) {
    fail(Fault::argument, "expected {} gradients, not {}", parameters_.size(), gradients.size());
  }
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i].defined() && is_float(gradients[i].type()) &&
        gradients[i].shape() == parameters_[i].shape()) {
      continue;
    }
    fail(Fault::argument, "gradient {} should be floats {}, not {}", i,
         parameters_[i].shape().text(), Operand(gradients[i]).text());
  }
  follow(gradients, learning_rate);
}

void Optimizer::follow(std::span<const Tensor> gradients, double learning_rate) {
  if (state_.moments.size() != parameters_.size() * moments_each_) {
    fail(Fault::argument, "the optimiser's state should have {} moments, not {}",
         parameters_.size() * moments_each_, state_.moments.size());
  }
  state_.skipped.resize(parameters_.size());
  Tensor given;
  int64_t given_step = 0;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) {
      ++state_.skipped[i];
      continue;
    }
    const int64_t own_step = state_.steps + 1 - state_.skipped[i];
    if (std::exchange(given_step, own_step) != own_step) {
      given = Tensor::of(scalars(own_step, learning_rate));
    }
    given = given.on(parameters_[i].device());
    History::note_write(parameters_[i]);
    update(ops::flattened(parameters_[i]), ops::flattened(gradients[i]),
           std::span(state_.moments).subspan(i * moments_each_, moments_each_), given);
  }
  ++state_.steps;
}

SGD::SGD(std::vector<Tensor> parameters, double learning_rate, const SGDOptions& options)
    : Optimizer(std::move(parameters), learning_rate, options.momentum != 0 ? 1 : 0),
      options_(options) {
  expect_within("momentum", options.momentum);
  expect_within("weight decay", options.weight_decay);
}

std::vector<float> SGD::scalars(int64_t /*step*/, double learning_rate) const {
  using Op = ops::SgdUpdate;
  std::vector<float> all(Op::scalar_count);
  all[Op::rate] = learning_rate;
  all[Op::weight_decay] = options_.weight_decay;
  all[Op::momentum] = options_.momentum;
  return all;
}

void SGD::update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
                 const Tensor& scalars) const {
  call(ops::SgdUpdate(), {parameter, gradient, moments.empty() ? Operand() : moments[0], scalars});
}

AdamW::AdamW(std::vector<Tensor> parameters, double learning_rate, const AdamWOptions& options)
    : Optimizer(std::move(parameters), learning_rate, 2), options_(options) {
  expect_within("beta1", options.beta1, 1);
  expect_within("beta2", options.beta2, 1);
  expect_within("eps", options.eps);
  expect_within("weight decay", options.weight_decay);
}

std::vector<float> AdamW::scalars(int64_t step, double learning_rate) const {
  using Op = ops::AdamWUpdate;
  std::vector<float> all(Op::scalar_count);
  all[Op::mean_share] = 1 - options_.beta1;
  all[Op::square_share] = 1 - options_.beta2;
  all[Op::kept] = 1 - learning_rate * options_.weight_decay;
  all[Op::step] = learning_rate / (1 - std::pow(options_.beta1, step));
  all[Op::root_scale] = 1 / std::sqrt(1 - std::pow(options_.beta2, step));
  all[Op::epsilon] = options_.eps;
  return all;
}

void AdamW::update(const Tensor& parameter, const Tensor& gradient, std::span<const Tensor> moments,
                   const Tensor& scalars) const {
  call(ops::AdamWUpdate(), {parameter, gradient, moments[0], moments[1], scalars});
}

double clip_gradient_norm(std::span<Tensor> gradients, double most) {
  if (!(most > 0)) fail(Fault::argument, "the largest norm should be above 0, not {}", most);
  double squares = 0;
  std::vector<float> sum;
  for (const Tensor& gradient : gradients) {
    if (!gradient.defined()) fail(Fault::argument, "a gradient to clip is undefined");
    call(ops::SumSquares(), {ops::flattened(gradient)})[0].copy_to_host(sum);
    squares += sum[0];
  }
  const double norm = std::sqrt(squares);
  if (!std::isfinite(norm)) {
    fail(Fault::numeric, "the gradients' norm is {}; try a lower learning rate",
         std::isnan(norm) ? "NaN" : "infinite");
  }
  if (const double share = most / (norm + 1e-6); share < 1) {
    for (Tensor& gradient : gradients) {
      gradient = ops::multiplied(gradient, ops::filled({1}, share, gradient.device()));
    }
  }
  return norm;
}

}  // namespace sprat::optim

namespace sprat::nn::utils {

double clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm) {
  const NoGrad paused;
  Tensors owners;
  Tensors gradients;
  for (const Tensor& parameter : parameters) {
    if (const Tensor gradient = History::lend_gradient(checked(parameter)); gradient.defined()) {
      owners.push_back(parameter);
      gradients.push_back(gradient);
    }
  }
  const double norm = optim::clip_gradient_norm(gradients, max_norm);
  for (size_t i = 0; i < owners.size(); ++i) owners[i].set_grad(gradients[i]);
  return norm;
}

}  // namespace sprat::nn::utils
