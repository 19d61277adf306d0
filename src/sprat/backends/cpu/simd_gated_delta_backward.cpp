// The delta rule's gradient keeps no state but the current one. It walks a run three times: forward
// with the state S, back with its gradient G, and forward again once the values' gradients are
// known.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/gated_delta_backward.h"

namespace sprat::cpu {
namespace {

// A vector for each token of a run.
class TokenVectors {
 public:
  TokenVectors(int64_t tokens, int64_t size) : values_(tokens * size), size_(size) {}

  float* operator[](int64_t token) { return values_.data() + token * size_; }

 private:
  std::vector<float> values_;
  int64_t size_;
};

// All the value heads of one key head, over one run. Tokens are counted from its start.
class DeltaGradients {
 public:
  using Op = ops::GatedDeltaBackward;

  DeltaGradients(const InstructionSet& set, const Op& op, Inputs in, Outputs out, ops::StateRun run)
      : set_(set), op_(op), shape_(op.forward.shape), in_(in), out_(out), run_(run) {}

  void compute(int64_t key_head) {
    // Unit length is an RMS norm with a smaller epsilon and a constant weight.
    const auto size = static_cast<float>(keys_);
    const float epsilon = ops::GatedDelta::epsilon / size;
    const std::vector<float> weights[] = {std::vector(keys_, 1 / size),
                                          std::vector(keys_, 1 / std::sqrt(size))};
    const int64_t columns[] = {key_head * keys_, shape_.key_width() + key_head * keys_};
    for (int64_t t = 0; t < tokens_; ++t) {
      for (const int i : {0, 1}) {
        set_.floats->norm({at(x_, t, columns[i]), weights[i].data(), nullptr, keys_, false, epsilon,
                           (i == 0 ? q_ : k_)[t]});
      }
    }
    for (int64_t head = 0; head < shape_.value_heads; ++head) {
      if (shape_.key_head_of(head) != key_head) continue;
      find_misses(head);
      walk_back(head);
      finish_keys(head);
    }
    for (int64_t t = 0; t < tokens_; ++t) {
      for (const int i : {0, 1}) {
        set_.training->norm_backward({.x = at(x_, t, columns[i]),
                                      .weight = weights[i].data(),
                                      .upstream = (i == 0 ? of_q_ : of_k_)[t],
                                      .width = keys_,
                                      .epsilon = epsilon,
                                      .of_x = at(out_[Op::of_x], t, columns[i])});
      }
    }
  }

 private:
  float* at(const Tensor& matrix, int64_t t, int64_t column) const {
    return matrix.data<float>() + (run_.first + t) * matrix.shape()[1] + column;
  }
  float* values(const Tensor& matrix, int64_t t, int64_t head) const {
    return at(matrix, t, 2 * shape_.key_width() + head * width_);
  }
  const float* upstream(int64_t t, int64_t head) const {
    return at(in_[Op::gradient].tensor(), t, head * width_);
  }
  static double dot(const float* a, const float* b, int64_t count) {
    return std::inner_product(a, a + count, b, 0.0, std::plus(), std::multiplies<double>());
  }

  // matrix_ ← decay * matrix_ + left rightᵀ. Then by_column_ and by_row_ get its products with the
  // probes that are not null.
  void update(float decay, const float* left, const float* right, const float* left_probe,
              const float* right_probe) {
    set_.training->update_matrix({matrix_.data(), keys_, width_, decay, left, right, left_probe,
                                  right_probe, by_column_.data(), by_row_.data()});
  }

  void restart(int64_t head, const float* left_probe, const float* right_probe) {
    matrix_ = op_.first_state(in_, run_, head);
    update(1, zeros_.data(), zeros_.data(), left_probe, right_probe);
  }

  void find_misses(int64_t head) {
    restart(head, k_[0], nullptr);
    for (int64_t t = 0; t < tokens_; ++t) {
      alphas_[t] = static_cast<float>(op_.forward.alpha(in_, run_.first + t, head));
      betas_[t] = static_cast<float>(op_.forward.beta(in_, run_.first + t, head));
      std::copy_n(values(x_, t, head), width_, misses_[t]);
      set_.floats->add_weighted(by_column_.data(), -alphas_[t], width_, misses_[t]);
      set_.floats->scaled_sum(misses_[t], nullptr, betas_[t], width_, changes_[t]);
      update(alphas_[t], k_[t], changes_[t], t + 1 < tokens_ ? k_[t + 1] : nullptr,
             upstream(t, head));
      set_.floats->add_weighted(by_row_.data(), 1, keys_, of_q_[t]);
      gains_[t] = dot(by_row_.data(), q_[t], keys_);
    }
  }

  // The gradient of log α is <G, S> for the decayed state. From one token to the one before, that
  // grows by <result, its gradient> and falls by <v, its gradient>, so it needs no S.
  void walk_back(int64_t head) {
    std::ranges::fill(matrix_, 0.0F);
    std::vector<float> of_recalled(width_);
    double of_log_alpha = 0;
    for (int64_t t = tokens_; t-- > 0;) {
      update(t + 1 < tokens_ ? alphas_[t + 1] : 1, q_[t], upstream(t, head), k_[t], changes_[t]);
      set_.floats->add_weighted(by_row_.data(), 1, keys_, of_k_[t]);
      float* of_value = values(out_[Op::of_x], t, head);
      set_.floats->scaled_sum(by_column_.data(), nullptr, betas_[t], width_, of_value);
      of_log_alpha += gains_[t] - dot(of_value, values(x_, t, head), width_);
      op_.set_gate_gradients(in_, out_, run_.first + t, head, of_log_alpha,
                             dot(by_column_.data(), misses_[t], width_));
      set_.floats->scaled_sum(of_value, nullptr, -1, width_, of_recalled.data());
      update(1, k_[t], of_recalled.data(), nullptr, nullptr);
    }
  }

  void finish_keys(int64_t head) {
    for (int64_t t = 0; t < tokens_; ++t) {
      const float* of_value = values(out_[Op::of_x], t, head);
      if (t == 0) restart(head, nullptr, of_value);
      if (t > 0) update(alphas_[t - 1], k_[t - 1], changes_[t - 1], nullptr, of_value);
      set_.floats->add_weighted(by_row_.data(), -alphas_[t], keys_, of_k_[t]);
    }
  }

  const InstructionSet& set_;
  const Op& op_;
  const ops::DeltaShape& shape_;
  Inputs in_;
  Outputs out_;
  const Tensor& x_ = in_[ops::GatedDelta::x].tensor();
  ops::StateRun run_;
  int64_t tokens_ = run_.end - run_.first;
  int64_t keys_ = shape_.key_size;
  int64_t width_ = shape_.value_size;

  TokenVectors q_ = {tokens_, keys_};
  TokenVectors k_ = {tokens_, keys_};
  TokenVectors of_q_ = {tokens_, keys_};
  TokenVectors of_k_ = {tokens_, keys_};
  TokenVectors misses_ = {tokens_, width_};   // v - (αS)ᵀk
  TokenVectors changes_ = {tokens_, width_};  // β times that
  std::vector<float> alphas_ = std::vector<float>(tokens_);
  std::vector<float> betas_ = std::vector<float>(tokens_);
  std::vector<double> gains_ = std::vector<double>(tokens_);  // <result, its gradient>

  std::vector<float> matrix_;
  std::vector<float> by_column_ = std::vector<float>(width_);
  std::vector<float> by_row_ = std::vector<float>(keys_);
  std::vector<float> zeros_ = std::vector<float>(std::max(keys_, width_));
};

}  // namespace

Algorithm simd_gated_delta_backward(const InstructionSet& set) {
  using Op = ops::GatedDeltaBackward;
  const auto run = [set](const Op& op, Inputs in, Outputs out) {
    const std::vector<ops::StateRun> runs = ops::GatedDelta::runs(in);
    const int64_t heads = op.forward.shape.key_heads;
    parallel_for(std::ssize(runs) * heads, [&](int64_t task) {
      DeltaGradients(set, op, in, out, runs[task / heads]).compute(task % heads);
    });
  };
  return make_algorithm<Op>("recurrence", numerics_of(set), run);
}

}  // namespace sprat::cpu
