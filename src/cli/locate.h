#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "sprat/io/locate.h"

namespace sprat::cli {

Option model_type_option(std::optional<std::string>* target);

/// sprat::locate_model, with progress and notices on standard error.
ModelLocation locate_model(const std::string& name, Needs needs,
                           const std::optional<std::string>& model_type = {});

/// The same with its weights, which are not downloaded if its family is one that sprat lacks.
ModelLocation locate_runnable(const std::string& name,
                              const std::optional<std::string>& model_type);

/// Options that show progress and notices on standard error, until the last copy is destroyed.
LocateOptions showing_progress(Needs needs);

}  // namespace sprat::cli
