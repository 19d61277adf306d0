#include "sprat/ops/gated_delta_backward.h"

#include <algorithm>
#include <cmath>

namespace sprat::ops {
namespace {

// A query or a key as the rule sees it.
struct ScaledVector {
  ScaledVector(const float* values, int64_t size, double length) : scaled(values, values + size) {
    for (const double value : scaled) squares += value * value;
    factor = length / std::sqrt(squares);
    for (double& value : scaled) value *= factor;
  }

  // Adds the gradient of the vector as it was given.
  void pass_back(const std::vector<double>& of_scaled, double* sums) const {
    double along = 0;
    for (size_t i = 0; i < scaled.size(); ++i) along += of_scaled[i] * scaled[i];
    for (size_t i = 0; i < scaled.size(); ++i) {
      sums[i] += factor * of_scaled[i] - scaled[i] * along / (factor * squares);
    }
  }

  std::vector<double> scaled;
  double squares = GatedDelta::epsilon;
  double factor;
};

// Keeps every state of one head, and then walks back through them.
void differentiate_head(const GatedDeltaBackward& op, Inputs in, Outputs out, StateRun run,
                        int64_t head, std::vector<double>& of_x) {
  const DeltaShape& shape = op.forward.shape;
  const int64_t keys = shape.key_size;
  const int64_t width = shape.value_size;
  const float* x = in[GatedDelta::x].data<float>();
  const auto query_at = [&](int64_t t) {
    return t * shape.input_width() + shape.key_head_of(head) * keys;
  };
  const auto key_at = [&](int64_t t) { return query_at(t) + shape.key_width(); };
  const auto value_at = [&](int64_t t) {
    return t * shape.input_width() + 2 * shape.key_width() + head * width;
  };

  const std::vector<float> first = op.first_state(in, run, head);
  std::vector<std::vector<double>> states = {{first.begin(), first.end()}};
  std::vector<std::vector<double>> misses;  // v - (αS)ᵀk
  for (int64_t t = run.first; t < run.end; ++t) {
    const ScaledVector k(x + key_at(t), keys, 1);
    const double alpha = op.forward.alpha(in, t, head);
    const double beta = op.forward.beta(in, t, head);
    std::vector<double> state = states.back();
    auto& miss = misses.emplace_back(x + value_at(t), x + value_at(t) + width);
    for (int64_t j = 0; j < width; ++j) {
      for (int64_t i = 0; i < keys; ++i) miss[j] -= (state[i * width + j] *= alpha) * k.scaled[i];
      for (int64_t i = 0; i < keys; ++i) state[i * width + j] += beta * k.scaled[i] * miss[j];
    }
    states.push_back(std::move(state));
  }

  std::vector<double> of_state(keys * width);
  for (int64_t t = run.end; t-- > run.first; states.pop_back(), misses.pop_back()) {
    const ScaledVector q(x + query_at(t), keys, 1 / std::sqrt(keys));
    const ScaledVector k(x + key_at(t), keys, 1);
    const double alpha = op.forward.alpha(in, t, head);
    const double beta = op.forward.beta(in, t, head);
    const float* upstream =
        in[GatedDeltaBackward::gradient].data<float>() + t * shape.value_width() + head * width;
    std::vector<double> of_q(keys);
    std::vector<double> of_k(keys);
    double of_log_alpha = 0;
    double of_beta = 0;
    for (int64_t j = 0; j < width; ++j) {
      const double miss = misses.back()[j];
      double of_change = 0;
      for (int64_t i = 0, at = j; i < keys; ++i, at += width) {
        of_q[i] += states.back()[at] * upstream[j];
        of_state[at] += q.scaled[i] * upstream[j];
        of_change += of_state[at] * k.scaled[i];
      }
      of_beta += of_change * miss;
      of_x[value_at(t) + j] = beta * of_change;
      for (int64_t i = 0, at = j; i < keys; ++i, at += width) {
        const double decayed = alpha * states[states.size() - 2][at];
        of_k[i] += beta * (of_state[at] * miss - decayed * of_change);
        of_state[at] -= beta * of_change * k.scaled[i];
        of_log_alpha += of_state[at] * decayed;
        of_state[at] *= alpha;
      }
    }
    q.pass_back(of_q, &of_x[query_at(t)]);
    k.pass_back(of_k, &of_x[key_at(t)]);
    op.set_gate_gradients(in, out, t, head, of_log_alpha, of_beta);
  }
}

}  // namespace

std::vector<TensorType> GatedDeltaBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape result = forward.infer(in.first(gradient))[0].shape;
  expect_tensor(in[gradient], "the gradient", DType::f32, {result[0], result[1]});
  const TensorType gates = {DType::f32, in[GatedDelta::a].shape()};
  return {{DType::f32, in[GatedDelta::x].shape()}, gates, gates};
}

std::vector<float> GatedDeltaBackward::first_state(Inputs in, StateRun run, int64_t head) const {
  const DeltaShape& shape = forward.shape;
  std::vector<float> state(shape.key_size * shape.value_size);
  const float* stored = GatedDelta::state_in(in, in[GatedDelta::reads].data<int32_t>()[run.first]);
  for (int64_t at = 0; stored != nullptr && at < std::ssize(state); ++at) {
    const int64_t j = at % shape.value_size;
    const int64_t strip = head * shape.strips() + j / delta_strip;
    state[at] =
        stored[(strip * shape.key_size + at / shape.value_size) * delta_strip + j % delta_strip];
  }
  return state;
}

void GatedDeltaBackward::set_gate_gradients(Inputs in, Outputs out, int64_t token, int64_t head,
                                            double of_log_alpha, double of_beta) const {
  const int64_t at = token * forward.shape.value_heads + head;
  const double step =
      double{in[GatedDelta::a].data<float>()[at]} + in[GatedDelta::a_bias].data<float>()[head];
  const double rate = in[GatedDelta::rates].data<float>()[head];
  const double beta = forward.beta(in, token, head);
  set_element(out[of_a], at, of_log_alpha * rate * activate(Activation::sigmoid, step));
  set_element(out[of_b], at, of_beta * beta * (1 - beta));
}

void GatedDeltaBackward::reference(Inputs in, Outputs out) const {
  std::vector<double> sums(out[of_x].shape().count());
  for (const StateRun run : GatedDelta::runs(in)) {
    for (int64_t head = 0; head < forward.shape.value_heads; ++head) {
      differentiate_head(*this, in, out, run, head, sums);
    }
  }
  std::ranges::copy(sums, out[of_x].data<float>());
}

}  // namespace sprat::ops
