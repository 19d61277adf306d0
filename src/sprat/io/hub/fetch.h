#pragma once

#include "sprat/io/hub/name.h"
#include "sprat/io/locate.h"

namespace sprat::hub {

/// Finds a model in the cache, and asks the Hub for whatever is missing. If the Hub cannot help,
/// a cached copy that can run is used, with a notice of what it lacks.
ModelLocation fetch_model(const ModelName& name, const LocateOptions& options);

}  // namespace sprat::hub
