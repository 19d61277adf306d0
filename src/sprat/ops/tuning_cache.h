// What `sprat ops tune` has found, kept in a file for each kind of machine. docs/operators.md gives
// the format. Its choices never change a result, so a file that does not fit is simply not used.
#pragma once

#include <map>
#include <string>

#include "sprat/ops/operator.h"

namespace sprat {

/// The name of the fastest algorithm for each tuning_key().
using Tuning = std::map<std::string, std::string>;

/// Stands for all calls with these types and weights, on as many threads as there are
/// now, whose tensors' sizes round up to the same powers of two.
std::string tuning_key(const Operator& op, Inputs in);

/// Empty if there is no file, or if it is damaged or was made by another build.
Tuning read_tuning(std::string_view instruction_set);

/// Adds to what is stored, and returns the file's path.
std::string store_tuning(std::string_view instruction_set, Tuning found);

}  // namespace sprat
