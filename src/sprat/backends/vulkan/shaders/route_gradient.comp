// A workgroup takes a token. A pull is the gradient of a score.
#version 460
#include "prelude.glsl"

#include "expert_scores.glsl"

layout(binding = 0) uniform Arguments {
  Rule rule;
  Ints choices;
  Floats gradient;
  Floats result;
};

void main() {
  const Scores scores = scores_of(rule);
  const int start = group_index() * rule.chosen;
  float chosen_total = 0;
  float weighted_pull = 0;
  for (int i = thread_index(); i < rule.chosen; i += thread_count()) {
    const int expert = choices.at[start + i];
    if (!in_range(expert, rule.experts, bad_expert)) continue;
    chosen_total += score_of(scores, expert);
    weighted_pull += score_of(scores, expert) * scale_of(rule, expert) * gradient.at[start + i];
  }
  chosen_total = group_sum(chosen_total);
  weighted_pull = group_sum(weighted_pull);
  const float total = rule.normalised ? chosen_total + rule.epsilon : 1;
  const float shared_pull = rule.normalised ? weighted_pull / total : 0;
  const float mean_pull = rule.normalised ? shared_pull * rule.epsilon / total : weighted_pull;

  for (int expert = thread_index(); expert < rule.experts; expert += thread_count()) {
    float pull = 0;
    for (int i = start; i < start + rule.chosen; ++i) {
      if (choices.at[i] != expert) continue;
      pull += (scale_of(rule, expert) * gradient.at[i] - shared_pull) / total;
    }
    // 1 - sigmoid would lose its digits for just those experts that are chosen.
    const float logit = Floats(scores.logits).at[expert];
    result.at[group_index() * rule.experts + expert] =
        score_of(scores, expert) * (rule.is_softmax ? pull - mean_pull : pull / (1 + exp(logit)));
  }
}
