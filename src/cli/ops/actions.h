// What `sprat ops` can do. Each action is defined in the file of its name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/model_arguments.h"
#include "sprat/ops/registry.h"

namespace sprat::cli {

/// Sorted by operator, and then by preference.
using Algorithms = std::vector<const Algorithm*>;

void list_algorithms(const Algorithms& algorithms, bool json);

/// Throws at the end if any is wrong.
void check_algorithms(const Algorithms& algorithms, Device& device);

void bench_algorithms(const Algorithms& algorithms, Device& device, bool csv,
                      const std::optional<std::string>& baseline_path);

void tune_benchmarks(const Algorithms& algorithms, Device& device);
void tune_model(const ModelArguments& model);

}  // namespace sprat::cli
