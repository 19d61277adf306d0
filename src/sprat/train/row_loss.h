// What a decoder's prediction of some rows costs.
#pragma once

#include "sprat/models/stored_weights.h"
#include "sprat/ops/tape.h"
#include "sprat/train/data/dataset.h"
#include "sprat/train/ranks/share.h"

namespace sprat::train {

using RowList = std::vector<const Row*>;

RowList all_of(const std::vector<Row>& rows);

/// How many tokens go through the model, which are all but each row's last.
int64_t input_tokens(std::span<const Row* const> rows);

/// Rows are laid end to end in pieces of at most so many tokens, unless one row is longer.
int64_t piece_tokens(const Device& device);

/// The mean cross-entropy of the rows' learned tokens. An active Tape differentiates it, a piece at
/// a time. Whether layers are recomputed changes no bits. The results of all shares add up to it.
double loss_of_rows(const Decoder& decoder, const RowList& rows, bool recomputes = false,
                    Share share = {});

/// About what a Tape keeps of each token if no layer is recomputed: what enters and leaves each of
/// the layers' products.
int64_t saved_bytes_per_token(const StoredWeights& dry_run);

}  // namespace sprat::train
