// Batches of sequences, each padded to its longest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sprat::lab {

/// The sequences of each batch.
using BatchPlan = std::vector<std::vector<int32_t>>;

BatchPlan batches_in_order(std::span<const int32_t> lengths, int64_t batch);
/// The longest first, so that neighbours are alike and only the shortest share a batch that is not
/// full.
BatchPlan batches_by_length(std::span<const int32_t> lengths, int64_t batch);

/// The share of all padded positions that hold a token.
double padding_efficiency(const BatchPlan& plan, std::span<const int32_t> lengths);

}  // namespace sprat::lab
