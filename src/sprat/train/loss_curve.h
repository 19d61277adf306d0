#pragma once

#include <string>

#include "sprat/train/history.h"

namespace sprat::train {

/// A chart of the training and validation losses so far, on an axis of `total_steps`. Its size does
/// not grow with the run's length.
std::string loss_curve_svg(const History& history, int64_t total_steps);

}  // namespace sprat::train
