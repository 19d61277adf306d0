// The one file from which a run resumes. docs/pretraining.md gives its format.
#pragma once

#include <map>
#include <string>

#include "sprat/train/history.h"
#include "sprat/train/objective.h"

namespace sprat::train {

/// The parameters and the optimiser's moments, all contiguous f32.
using RunTensors = std::map<std::string, Tensor>;

/// Replaces the file atomically. Throws, and writes nothing, if an element is not finite.
void write_checkpoint(const std::string& path, const RunTensors& tensors, const History& history,
                      const Identity& identity);

/// Fills the tensors. Throws if the file is damaged, or names what differs from `identity`.
History read_checkpoint(const std::string& path, const RunTensors& tensors,
                        const Identity& identity);

int64_t steps_in_checkpoint(const std::string& path);

struct SavedBatch {
  int64_t whole;  ///< "--batch" of the identity
  int64_t first_ranks;
};

SavedBatch batch_in_checkpoint(const std::string& path);

}  // namespace sprat::train
