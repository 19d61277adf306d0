#pragma once

#include "sprat/io/hub/listing.h"
#include "sprat/io/hub/name.h"
#include "sprat/io/locate.h"

namespace sprat::hub {

/// Finds a model in the cache, and asks the Hub for whatever is missing. If the Hub cannot help,
/// a cached copy that can run is used, with a notice of what it lacks.
ModelLocation fetch_model(const ModelName& name, const LocateOptions& options);

/// The files of the revision that is in use. If the Hub cannot help, those that are in the cache.
Listing list_files(const ModelName& name, const LocateOptions& options);

/// The path of one file of that revision, which is downloaded unless it is in the cache.
std::string fetch_file(const ModelName& name, const std::string& path,
                       const LocateOptions& options);

}  // namespace sprat::hub
