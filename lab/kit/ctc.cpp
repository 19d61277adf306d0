#include "lab/kit/ctc.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

// Minus infinity would give gradients of NaN.
constexpr float impossible = -1e30F;

double log_add(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// Of the paths so far that spell a prefix, by whether they end in a blank.
struct PrefixScore {
  double blank = impossible;
  double letter = impossible;

  double total() const { return log_add(blank, letter); }
};

}  // namespace

// The states are the target's letters with a blank around each. A path stays, moves on by one, or
// skips a blank between two letters that differ.
Tensor ctc_loss(const Tensor& log_probabilities, const Spelling& target) {
  Spelling states = {0};
  std::vector<float> skip_costs = {impossible};
  int64_t least_frames = 0;
  for (int32_t before = 0; const int32_t letter : target) {
    if (letter < 1) fail(Fault::argument, "a target's classes start at 1, not {}", letter);
    states.insert(states.end(), {letter, 0});
    skip_costs.insert(skip_costs.end(), {letter == before ? impossible : 0, impossible});
    least_frames += letter == before ? 2 : 1;
    before = letter;
  }
  if (log_probabilities.size(0) < least_frames) {
    fail(Fault::argument, "this target needs {} frames, and has {}", least_frames,
         log_probabilities.size(0));
  }

  const std::string_view device = log_probabilities.device_name();
  const int64_t count = std::ssize(states);
  const Tensor emitted = log_probabilities.transpose(0, 1)[tensor(states)];
  const Tensor skipping = tensor(skip_costs).to(device);
  const Tensor nothing = full({2}, impossible, device);
  Tensor reached = cat({zeros({1}, device), full({count - 1}, impossible, device)});
  for (int64_t frame = 0; frame < log_probabilities.size(0); ++frame) {
    const Tensor earlier = cat({nothing, reached});
    const Tensor ways =
        stack({reached, earlier.slice(0, 1, count + 1), earlier.slice(0, 0, count) + skipping});
    reached = logsumexp(ways, 0) + emitted.select(1, frame);
  }
  return -logsumexp(reached.slice(0, -2), 0);
}

Spelling ctc_greedy(const Tensor& log_probabilities) {
  Spelling path = log_probabilities.argmax(1).to_vector<int32_t>();
  path.erase(std::ranges::unique(path).begin(), path.end());
  std::erase(path, 0);
  return path;
}

Spelling ctc_beam_search(const Tensor& log_probabilities, int64_t width) {
  if (width < 1) fail(Fault::argument, "a beam should hold at least 1 prefix, not {}", width);
  std::vector<std::pair<Spelling, PrefixScore>> beam = {{{}, {.blank = 0}}};
  for (int64_t frame = 0; frame < log_probabilities.size(0); ++frame) {
    const std::vector<float> heard = log_probabilities[frame].to_vector();
    std::map<Spelling, PrefixScore> next;
    const auto add = [](double& total, double more) { total = log_add(total, more); };
    for (const auto& [prefix, score] : beam) {
      add(next[prefix].blank, score.total() + heard[0]);
      for (int32_t letter = 1; letter < std::ssize(heard); ++letter) {
        const bool repeats = !prefix.empty() && prefix.back() == letter;
        if (repeats) add(next[prefix].letter, score.letter + heard[letter]);
        Spelling longer = prefix;
        longer.push_back(letter);
        add(next[longer].letter, (repeats ? score.blank : score.total()) + heard[letter]);
      }
    }
    beam.assign(next.begin(), next.end());
    std::ranges::stable_sort(beam, std::greater(), [](auto& each) { return each.second.total(); });
    beam.resize(std::min<int64_t>(std::ssize(beam), width));
  }
  return beam.front().first;
}

}  // namespace sprat::lab
