// The few lines that most experiments share.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

/// One step down a loss, which it returns. With `most_norm`, the gradients are first scaled down to
/// it, where they lie: nothing is read back.
Tensor descend(optim::Optimizer& optimizer, const Tensor& loss, double most_norm = 0);

/// The share of rows whose largest logit is at their i32 label. One logit a row says whether its
/// label is 1.
double accuracy(const Tensor& logits, const Tensor& labels);

/// [classes, classes]: how often each label, down the rows, was given each answer.
Tensor confusion(const Tensor& logits, const Tensor& labels);

/// Uniform between two bounds.
Tensor uniform(const Shape& shape, double least, double most);

/// The i32 rows of each batch of one epoch, in a new order. The last may be short.
std::vector<Tensor> shuffled_batches(int64_t rows, int64_t batch);

/// [side * side, 2]: the points of a Scatter's field.
Tensor field_points(int64_t side, double reach);

/// Each row, along the last dimension, scaled to a length of 1. A row of zeros stays so.
Tensor unit_rows(const Tensor& x);

/// [count, 2]: rows as seen along their first two principal components.
Tensor principal_plane(const Tensor& rows);

}  // namespace sprat::lab
