#pragma once

#include <string>

#include "sprat/io/locate.h"

namespace sprat::cli {

/// sprat::locate_model, with progress and notices on standard error.
ModelLocation locate_model(const std::string& name, Needs needs);

/// The same with its weights, which are not downloaded if its family is one that sprat lacks.
ModelLocation locate_runnable(const std::string& name);

/// Options that show progress and notices on standard error, until the last copy is destroyed.
LocateOptions showing_progress(Needs needs);

}  // namespace sprat::cli
