// The scores of a token's experts, for a workgroup that takes that token.
#include "workgroup.glsl"

// Of gpu::RouteCall.
struct Rule {
  Address logits;
  Address expert_scales;
  int experts;
  int chosen;
  bool is_softmax;
  bool normalised;
  float epsilon;
  float scale;
};

struct Scores {
  Address logits;
  bool is_softmax;
  float largest;
  float total;
};

// Every thread must call this.
Scores scores_of(Rule rule) {
  Floats logits = Floats(rule.logits + 4ul * group_index() * rule.experts);
  Scores scores = Scores(Address(logits), rule.is_softmax, -infinity, 0);
  if (!rule.is_softmax) return scores;
  for (int i = thread_index(); i < rule.experts; i += thread_count()) {
    scores.largest = max(scores.largest, logits.at[i]);
  }
  scores.largest = group_max(scores.largest);
  for (int i = thread_index(); i < rule.experts; i += thread_count()) {
    scores.total += exp(logits.at[i] - scores.largest);
  }
  scores.total = group_sum(scores.total);
  return scores;
}

float score_of(Scores scores, int expert) {
  const float logit = Floats(scores.logits).at[expert];
  return scores.is_softmax ? exp(logit - scores.largest) / scores.total : 1 / (1 + exp(-logit));
}

float scale_of(Rule rule, int expert) {
  return rule.scale * (present(rule.expert_scales) ? Floats(rule.expert_scales).at[expert] : 1);
}
