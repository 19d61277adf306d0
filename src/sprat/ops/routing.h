// The steps of a mixture of experts around its products (grouped_linear.h): choose each token's
// experts, sort the tokens by expert, and add up what the experts gave.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

struct RoutingRule {
  enum class Scores { softmax, sigmoid };

  /// How many experts serve a token.
  int64_t chosen = 1;
  Scores scores = Scores::softmax;
  /// The experts form so many equal groups, and only the best `kept_groups` may be chosen from.
  /// A group is worth the sum of its `group_leaders` best.
  int64_t groups = 1;
  int64_t kept_groups = 1;
  int64_t group_leaders = 1;
  /// Whether the chosen scores are divided by their sum plus `epsilon`.
  bool normalised = true;
  float epsilon = 0;
  float scale = 1;

  /// Whether the groups can be formed from so many experts, and leave enough to choose.
  bool fits(int64_t experts) const;
  bool operator==(const RoutingRule&) const = default;
};

/// From logits [tokens, experts], the chosen experts, i32 [tokens, chosen], best first with ties
/// going to the lower index, and their weights. The optional `bias` [experts] is added to the
/// scores only for choosing; the optional `expert_scales` [experts] multiply the weights.
struct Route final : Operator {
  static constexpr std::string_view id = "route";
  enum Input { logits, bias, expert_scales, input_count };

  explicit Route(const RoutingRule& how) : rule(how) {}

  RoutingRule rule;

  std::string_view name() const override { return id; }
  Settings settings() const override {
    return {rule.chosen,           static_cast<int>(rule.scores),
            rule.groups,           rule.kept_groups,
            rule.group_leaders,    rule.normalised,
            setting(rule.epsilon), setting(rule.scale)};
  }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// Copies each row of x once for each of its `experts` [tokens, k], ordered by expert and then by
/// token. The outputs are those rows; `starts`, i32 [expert_count + 1], where each expert's begin;
/// and `places`, i32 [tokens, k], where each copy went.
struct Permute final : Operator {
  static constexpr std::string_view id = "permute";
  enum Input { x, experts, input_count };
  enum Output { rows, starts, places };

  explicit Permute(int64_t count) : expert_count(count) {}

  int64_t expert_count;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {expert_count}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// Fills `starts` and `places`.
  void sort(Inputs in, Outputs out) const;
};

/// For each token, the sum over j, in order, of weights[token, j] * rows[places[token, j]].
/// Negative places are skipped. The sum is made in f32, and rounded to the float type of `rows`.
struct Unpermute final : Operator {
  static constexpr std::string_view id = "unpermute";
  enum Input { rows, places, weights, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
