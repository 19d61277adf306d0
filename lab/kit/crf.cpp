#include "lab/kit/crf.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

Tensor score_of_path(const Crf& crf, const Tensor& emissions, const Tensor& tags) {
  const int64_t length = tags.size(0);
  const Tensor moves = tags.slice(0, 0, length - 1) * crf.start.size(0) + tags.slice(0, 1);
  return crf.start[tags[0]] + gather(emissions, 1, tags.unsqueeze(1)).sum() +
         crf.transitions.flatten()[moves].sum() + crf.end[tags[length - 1]];
}

// The logarithm of the sum of exp(score) over all paths.
Tensor log_partition(const Crf& crf, const Tensor& emissions) {
  Tensor ending_in = crf.start + emissions[0];
  for (int64_t i = 1; i < emissions.size(0); ++i) {
    ending_in = logsumexp(ending_in.unsqueeze(1) + crf.transitions, 0) + emissions[i];
  }
  return logsumexp(ending_in + crf.end, 0);
}

}  // namespace

Crf::Crf(int64_t tags)
    : start(zeros({tags}).requires_grad_()),
      transitions(zeros({tags, tags}).requires_grad_()),
      end(zeros({tags}).requires_grad_()) {}

Tensor Crf::negative_log_likelihood(const Tensor& emissions, const Tensor& tags,
                                    std::span<const int32_t> lengths) const {
  const auto fits = [&](int32_t length) { return length >= 1 && length <= emissions.size(1); };
  if (std::ssize(lengths) != emissions.size(0) || !std::ranges::all_of(lengths, fits)) {
    fail(Fault::argument, "lengths [{}] do not fit {}", join(lengths), emissions.shape().text());
  }
  std::vector<Tensor> losses;
  for (int64_t item = 0; item < std::ssize(lengths); ++item) {
    const Tensor own = emissions[item].slice(0, 0, lengths[item]);
    const Tensor path = tags[item].slice(0, 0, lengths[item]);
    losses.push_back(log_partition(*this, own) - score_of_path(*this, own, path));
  }
  return stack(losses).mean();
}

std::vector<int32_t> Crf::viterbi(const Tensor& emissions) const {
  const NoGrad scope;
  Tensor best = start + emissions[0];
  std::vector<std::vector<int32_t>> came_from;
  for (int64_t i = 1; i < emissions.size(0); ++i) {
    const Tensor moves = best.unsqueeze(1) + transitions;
    came_from.push_back(moves.argmax(0).to_vector<int32_t>());
    best = moves.max(0) + emissions[i];
  }
  std::vector<int32_t> path = (best + end).argmax(0).to_vector<int32_t>();
  for (; !came_from.empty(); came_from.pop_back()) path.push_back(came_from.back()[path.back()]);
  std::ranges::reverse(path);
  return path;
}

}  // namespace sprat::lab
