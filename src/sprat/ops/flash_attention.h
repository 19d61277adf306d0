// Attention over keys and values that are given whole, with no cache, and its gradient.
#pragma once

#include "sprat/ops/operator.h"
#include "sprat/ops/scoring.h"

namespace sprat::ops {

/// What the two operators share. All tensors of floats may have any float type and strides.
///
///     q         [batch, queries, heads, size]
///     k, v      [batch, keys, key_heads, size or value_size]
///     mask      optional; broadcasts to [batch, heads, queries, keys], and is added to the scaled
///               scores. The lowest finite value of its type hides a pair, as -infinity does.
///     starts    optional i32 [sequences + 1], from 0 to the length, for as many queries as keys.
///               The rows are then sequences laid end to end, none of which sees another.
///     head_map  optional i32 [heads]: the key head of each. By default, neighbours share one.
///
/// If `causal`, query i sees keys 0 to i. With a `window`, it sees none before i + 1 - window. A
/// `cap` is as in Scoring, and comes before the mask. A query that sees no key gives zeros.
struct DenseAttention : Operator {
  enum Input { q, k, v, mask, starts, head_map, shared_inputs };

  /// The queries and keys of one sequence, from `first` up to the two ends.
  struct Sequence {
    int64_t first;
    int64_t query_end;
    int64_t key_end;
  };

  explicit DenseAttention(float of_scores, bool is_causal = false)
      : scoring{.scale = of_scores}, causal(is_causal) {}
  DenseAttention(const Scoring& how, bool is_causal) : scoring(how), causal(is_causal) {}

  Scoring scoring;
  bool causal;

  Settings settings() const override {
    return {setting(scoring.scale), causal, setting(scoring.cap), scoring.window};
  }
  bool takes_strides() const override { return true; }

  /// Both throw if the elements of their input are out of range.
  static std::vector<Sequence> sequences(Inputs in);
  static std::vector<int64_t> key_heads(Inputs in);

 protected:
  /// Checks the shared inputs, and returns the shape of the result.
  Shape result_shape(Inputs in) const;
};

/// softmax(scale * q · kᵀ + mask) · v, as [batch, queries, heads, value_size] in the type of q. The
/// second output is each row's log-sum-exp, f32 [batch, queries, heads].
struct FlashAttention final : DenseAttention {
  static constexpr std::string_view id = "flash_attention";
  using DenseAttention::DenseAttention;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// From FlashAttention's inputs and outputs and the gradient of its result, those of q, k and v.
struct FlashAttentionBackward final : DenseAttention {
  static constexpr std::string_view id = "flash_attention_backward";
  enum Forward { result = shared_inputs, log_sum_exp, result_gradient, input_count };
  using DenseAttention::DenseAttention;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
