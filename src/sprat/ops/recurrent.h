// Operators that carry a state from token to token. `states` is f32 [slots, state_size]. For each
// token, `reads` says where the state before it is, and `writes` which slot gets the state after
// it (state_layout.h). So one call can both advance a sequence and leave snapshots on the way.
//
// A slot that is written may be read only by the run of tokens that writes it.
#pragma once

#include "sprat/base/sizes.h"
#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"
#include "sprat/ops/state_layout.h"

namespace sprat::ops {

/// Consecutive tokens, each of which takes its state from the one before.
struct StateRun {
  int64_t first;
  int64_t end;
};

struct RecurrentOperator : Operator {
  enum StateInput { x, states, reads, writes_to, first_parameter };

  bool writes(size_t input) const override { return input == states; }

  /// Throws if a slot is out of range, or the first token has no state to start from.
  static std::vector<StateRun> runs(Inputs in);
  /// Null for a negative slot.
  static float* state_in(Inputs in, int32_t slot);

 protected:
  void expect_states(Inputs in, int64_t state_size) const;
};

/// For each channel, activation(bias + Σⱼ weight[j] * x[t - taps + 1 + j]). The weight is
/// [taps, channels], the bias is optional, and the state is the last taps - 1 rows of x.
struct CausalConv final : RecurrentOperator {
  static constexpr std::string_view id = "causal_conv";
  enum Input { weight = first_parameter, bias, input_count };
  static constexpr int64_t max_taps = 16;

  explicit CausalConv(Activation applied) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

struct DeltaShape {
  int64_t key_heads = 0;
  int64_t key_size = 0;
  int64_t value_heads = 0;
  int64_t value_size = 0;
  /// Value head j uses key head j % key_heads if true, and neighbours share one if false.
  bool tiled = false;

  int64_t key_width() const { return key_heads * key_size; }
  int64_t value_width() const { return value_heads * value_size; }
  int64_t input_width() const { return 2 * key_width() + value_width(); }
  int64_t key_head_of(int64_t head) const {
    return tiled ? head % key_heads : head / (value_heads / key_heads);
  }

  /// A state is [value_heads][strips][key_size][delta_strip], padded with zeros.
  int64_t strips() const { return ceil_div(value_size, delta_strip); }
  int64_t head_state_size() const { return strips() * key_size * delta_strip; }
  int64_t state_size() const { return value_heads * head_state_size(); }

  bool operator==(const DeltaShape&) const = default;
};

/// The gated delta rule (arXiv:2412.06464). A row of x is [q | k | v]. With q and k scaled to unit
/// length, and q then by 1 / sqrt(key_size), each value head updates its state S and gives Sᵀq:
///
///     S ← αS;  S ← S + β k (v − Sᵀk)ᵀ
///
/// where α = exp(rates * softplus(a + a_bias)) and β = sigmoid(b). `a` and `b` are
/// [tokens, value_heads]; `rates`, which are negative, and `a_bias` are [value_heads].
struct GatedDelta final : RecurrentOperator {
  static constexpr std::string_view id = "gated_delta";
  enum Input { a = first_parameter, b, rates, a_bias, input_count };
  /// Is added to the squared lengths of q and k.
  static constexpr float epsilon = 1e-6F;

  explicit GatedDelta(const DeltaShape& heads) : shape(heads) {}

  DeltaShape shape;

  std::string_view name() const override { return id; }
  Settings settings() const override {
    return {shape.key_heads, shape.key_size, shape.value_heads, shape.value_size, shape.tiled};
  }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  double alpha(Inputs in, int64_t token, int64_t head) const;
  double beta(Inputs in, int64_t token, int64_t head) const;
};

}  // namespace sprat::ops
