#include "sprat/backends/gpu/kernels/route.h"

#include "sprat/backends/gpu/kernels/candidates.h"

namespace sprat::gpu {
namespace {

// A NaN ranks first, so that it is seen.
SPRAT_DEVICE float ranked(float value) { return value <= INFINITY ? value : INFINITY; }

// Beats every other.
SPRAT_DEVICE Candidate before_all() { return {INFINITY, -1}; }

// Of every `step`th value from `first` to `end`, the best of those that `previous` beats.
SPRAT_DEVICE Candidate next_best(const float* values, int first, int end, int step,
                                 const Candidate& previous) {
  Candidate best = Candidate::none();
  for (int i = first; i < end; i += step) {
    const Candidate candidate = {values[i], i};
    if (previous.beats(candidate)) best = better(best, candidate);
  }
  return best;
}

// A block of one warp takes a token.
struct RouteKernel : KernelDefaults {
  static constexpr int threads = warp_lanes;
  struct Shared {
    float merits[route_shared_floats];
  };

  struct Scores {
    const float* logits;
    bool is_softmax;
    float largest = -INFINITY;
    float total = 0;

    SPRAT_DEVICE float operator[](int expert) const {
      const float power = expf(is_softmax ? logits[expert] - largest : -logits[expert]);
      return is_softmax ? power / total : 1 / (1 + power);
    }
  };

  SPRAT_DEVICE static Scores scores_of(const RouteCall& call, int64_t token) {
    Scores scores = {call.logits + token * call.experts, call.is_softmax};
    if (!call.is_softmax) return scores;
    for (int i = lane_index(); i < call.experts; i += threads) {
      scores.largest = fmaxf(scores.largest, scores.logits[i]);
    }
    scores.largest = warp_max(scores.largest);
    for (int i = lane_index(); i < call.experts; i += threads) {
      scores.total += expf(scores.logits[i] - scores.largest);
    }
    scores.total = warp_sum(scores.total);
    return scores;
  }

  SPRAT_DEVICE static void exclude_weak_groups(const RouteCall& call, float* merits) {
    const int size = call.experts / call.groups;
    float* worths = merits + call.experts;
    barrier();
    for (int group = lane_index(); group < call.groups; group += threads) {
      Candidate leader = before_all();
      float worth = 0;
      for (int i = 0; i < call.group_leaders; ++i) {
        leader = next_best(merits, group * size, (group + 1) * size, 1, leader);
        worth += leader.value;
      }
      worths[group] = ranked(worth);
    }
    barrier();
    for (int group = lane_index(); group < call.groups; group += threads) {
      int ahead = 0;
      for (int i = 0; i < call.groups; ++i) {
        ahead += Candidate{worths[i], i}.beats({worths[group], group}) ? 1 : 0;
      }
      for (int i = 0; ahead >= call.kept_groups && i < size; ++i) {
        merits[group * size + i] = -INFINITY;
      }
    }
    barrier();
  }

  SPRAT_DEVICE static void run(const RouteCall& call, Shared& shared) {
    const int64_t token = block_index();
    float* merits = call.scratch != nullptr ? call.scratch + token * (call.experts + call.groups)
                                            : shared.merits;
    const Scores scores = scores_of(call, token);
    for (int i = lane_index(); i < call.experts; i += threads) {
      merits[i] = ranked(scores[i] + (call.bias != nullptr ? call.bias[i] : 0));
    }
    if (call.kept_groups < call.groups) exclude_weak_groups(call, merits);

    // From here on, a lane reads only those choices that it has written.
    int32_t* choices = call.choices + token * call.chosen;
    Candidate best = before_all();
    for (int i = 0; i < call.chosen; ++i) {
      best = warp_best(next_best(merits, lane_index(), call.experts, threads, best));
      if (i % threads == lane_index()) choices[i] = best.index;
    }
    float total = 0;
    for (int i = lane_index(); i < call.chosen; i += threads) total += scores[choices[i]];
    total = call.normalised ? warp_sum(total) + call.epsilon : 1;
    for (int i = lane_index(); i < call.chosen; i += threads) {
      const float own = call.expert_scales != nullptr ? call.expert_scales[choices[i]] : 1;
      call.weights[token * call.chosen + i] = scores[choices[i]] / total * call.scale * own;
    }
  }
};

// A block of one warp takes a token. A pull is the gradient of a score.
struct RouteGradientKernel : KernelDefaults {
  static constexpr int threads = RouteKernel::threads;

  SPRAT_DEVICE static void run(const RouteGradientCall& call, Shared&) {
    const RouteCall& rule = call.forward;
    const int64_t token = block_index();
    const RouteKernel::Scores scores = RouteKernel::scores_of(rule, token);
    const int32_t* choices = call.choices + token * rule.chosen;
    const auto weighted_by_scores = [&](auto term) {
      float sum = 0;
      for (int i = lane_index(); i < rule.chosen; i += threads) {
        if (in_range(choices[i], rule.experts, Finding::expert, call.finding)) {
          sum += scores[choices[i]] * term(i);
        }
      }
      return warp_sum(sum);
    };
    const auto direct_pull = [&](int i) {
      const float own = rule.expert_scales != nullptr ? rule.expert_scales[choices[i]] : 1;
      return own * rule.scale * call.gradient[token * rule.chosen + i];
    };
    const float total =
        rule.normalised ? weighted_by_scores([](int) { return 1.0F; }) + rule.epsilon : 1;
    const float shared_pull = rule.normalised ? weighted_by_scores(direct_pull) / total : 0;
    const auto pull_of = [&](int i) { return (direct_pull(i) - shared_pull) / total; };
    const float mean_pull = weighted_by_scores(pull_of);

    for (int expert = lane_index(); expert < rule.experts; expert += threads) {
      float pull = 0;
      for (int i = 0; i < rule.chosen; ++i) pull += choices[i] == expert ? pull_of(i) : 0;
      // 1 - sigmoid would lose its digits for just those experts that are chosen.
      call.result[token * rule.experts + expert] =
          scores[expert] *
          (rule.is_softmax ? pull - mean_pull : pull / (1 + expf(scores.logits[expert])));
    }
  }
};

}  // namespace

void route(const Queue& queue, const RouteCall& call) {
  launch<RouteKernel>(queue, call.tokens, call);
}

void differentiate_route(const Queue& queue, const RouteGradientCall& call) {
  launch<RouteGradientKernel>(queue, call.forward.tokens, call);
}

}  // namespace sprat::gpu
