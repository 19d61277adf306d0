// Keeps a model's packed matrices in a file of the weight cache, and maps them from there.
#pragma once

#include <vector>

#include "sprat/io/locate.h"
#include "sprat/models/load_options.h"
#include "sprat/models/stored_weights.h"

namespace sprat {

/// The matrices that a finished dry run asked for, in its order. If there is no sound file of
/// exactly these, one is made first, a few megabytes at a time.
std::vector<Weight> map_weights(StoredWeights& dry_run, const ModelLocation& location,
                                const LoadOptions& options);

}  // namespace sprat
