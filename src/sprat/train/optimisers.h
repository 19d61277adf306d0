// Optimisers change their parameters in place, so a step comes after a Tape's scope, or within a
// Pause.
#pragma once

#include "sprat/api/clipping.h"
#include "sprat/api/optim.h"

namespace sprat::train {

using Optimiser = optim::Optimizer;
using Sgd = optim::SGD;
using SgdOptions = optim::SGDOptions;
using optim::AdamW;
using optim::AdamWOptions;
using optim::clip_gradient_norm;

}  // namespace sprat::train
