// A workgroup takes a token. An expert's rank is the number of others that beat it.
#version 460
#include "prelude.glsl"

#include "expert_scores.glsl"

layout(binding = 0) uniform Arguments {
  Rule rule;
  Floats bias;
  SharedInts choices;
  Floats weights;
  SharedFloats scratch;
  int groups;
  int kept_groups;
  int group_leaders;
};

// Those of the experts, and then those of the groups; unless they need scratch.
shared float merits[1024];

int scratch_index(int i) { return group_index() * (rule.experts + groups) + i; }
float merit_of(int i) { return present(scratch) ? scratch.at[scratch_index(i)] : merits[i]; }

// A NaN ranks first, so that it is seen.
void set_merit(int i, float merit) {
  if (isnan(merit)) merit = infinity;
  if (present(scratch)) {
    scratch.at[scratch_index(i)] = merit;
  } else {
    merits[i] = merit;
  }
}

// Among those from `first` on. A tie goes to the lower index.
int rank_of(int index, int first, int count) {
  const float own = merit_of(index);
  int ahead = 0;
  for (int i = first; i < first + count; ++i) {
    const float other = merit_of(i);
    ahead += int(other > own || (other == own && i < index));
  }
  return ahead;
}

void exclude_weak_groups() {
  const int size = rule.experts / groups;
  for (int group = 0; group < groups; ++group) {
    float worth = 0;
    for (int i = group * size + thread_index(); i < (group + 1) * size; i += thread_count()) {
      if (rank_of(i, group * size, size) < group_leaders) worth += merit_of(i);
    }
    worth = group_sum(worth);
    if (thread_index() == 0) set_merit(rule.experts + group, worth);
  }
  full_barrier();
  for (int i = thread_index(); i < rule.experts; i += thread_count()) {
    const int rank = rank_of(rule.experts + i / size, rule.experts, groups);
    if (rank >= kept_groups) set_merit(i, -infinity);
  }
  full_barrier();
}

void main() {
  const Scores scores = scores_of(rule);
  for (int i = thread_index(); i < rule.experts; i += thread_count()) {
    set_merit(i, score_of(scores, i) + (present(bias) ? bias.at[i] : 0));
  }
  full_barrier();
  if (kept_groups < groups) exclude_weak_groups();

  const int start = group_index() * rule.chosen;
  float total = 0;
  for (int i = thread_index(); i < rule.experts; i += thread_count()) {
    const int rank = rank_of(i, 0, rule.experts);
    if (rank >= rule.chosen) continue;
    choices.at[start + rank] = i;
    total += score_of(scores, i);
  }
  full_barrier();
  total = rule.normalised ? group_sum(total) + rule.epsilon : 1;
  for (int i = thread_index(); i < rule.chosen; i += thread_count()) {
    const int expert = choices.at[start + i];
    weights.at[start + i] = score_of(scores, expert) / total * scale_of(rule, expert);
  }
}
