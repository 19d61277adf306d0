#pragma once

#include <functional>
#include <string>

#include "sprat/io/locate.h"

namespace sprat::cli {

/// sprat::locate_model, with progress and notices on standard error.
ModelLocation locate_model(const std::string& name, Needs needs,
                           std::function<void(const std::string& folder)> check_config = {});

/// Options that show progress and notices on standard error, until the last copy is destroyed.
LocateOptions showing_progress(Needs needs);

}  // namespace sprat::cli
