// Connectionist temporal classification (Graves et al., 2006). A path has a class for each frame,
// and spells what is left when its repeats are merged and its blanks, class 0, are dropped. Each
// function takes the log-probabilities [frames, classes] of one sequence.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

using Spelling = std::vector<int32_t>;

/// Minus the logarithm of the probability of all paths that spell the target. Throws if none can.
Tensor ctc_loss(const Tensor& log_probabilities, const Spelling& target);

/// What the likeliest path spells.
Spelling ctc_greedy(const Tensor& log_probabilities);

/// The likeliest spelling that is found by keeping `width` prefixes from frame to frame.
Spelling ctc_beam_search(const Tensor& log_probabilities, int64_t width);

}  // namespace sprat::lab
