// What the ranks of a run settle before its first step. Every rank must call each of these.
#pragma once

#include "sprat/train/checkpoint_file.h"
#include "sprat/train/ranks/ranks.h"
#include "sprat/train/run_folder.h"

namespace sprat::train {

/// The batch of all ranks together, when each is told `batch`. A run that resumes with the `batch`
/// that it began with keeps its whole batch, on any number of ranks. Only the first reads `out`.
int64_t whole_batch(const Ranks& ranks, int64_t batch, const std::filesystem::path& out,
                    Start start);

/// Throws, and names what differs, unless every rank has the first one's identity.
void expect_one_identity(const Ranks& ranks, const Identity& identity);

/// Gives every rank the first one's tensors and losses, so that no other needs the checkpoint.
void start_from_first(const Ranks& ranks, const RunTensors& tensors, History& history);

}  // namespace sprat::train
