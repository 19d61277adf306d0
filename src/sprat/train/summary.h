#pragma once

#include <map>
#include <string>

#include "sprat/train/history.h"
#include "sprat/train/objective.h"

namespace sprat::train {

/// The text of summary.json for a finished run. `facts` become members beside its own.
std::string summary_json(const History& history, const std::map<std::string, double>& facts,
                         const Identity& identity);

}  // namespace sprat::train
