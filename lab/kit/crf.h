// A linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001).
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

/// A path of tags scores the sum of its emissions, its transitions, its start and its end. In a
/// batch, whatever lies past a sequence's length is never read.
struct Crf : nn::Module {
  explicit Crf(int64_t tags);

  nn::Members members() override {
    return {{"start", start}, {"transitions", transitions}, {"end", end}};
  }

  /// The mean over the batch, for emissions [batch, length, tags] and i32 tags [batch, length].
  Tensor negative_log_likelihood(const Tensor& emissions, const Tensor& tags,
                                 std::span<const int32_t> lengths) const;
  /// The best path through emissions [length, tags].
  std::vector<int32_t> viterbi(const Tensor& emissions) const;

  Tensor start;
  Tensor transitions;  ///< [from, to]
  Tensor end;
};

}  // namespace sprat::lab
