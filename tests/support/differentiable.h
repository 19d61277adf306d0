#pragma once

#include <set>
#include <string>

#include "sprat/backends/builtins.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/registry.h"

namespace sprat {

inline std::set<std::string> differentiable_operators() {
  register_builtins();
  std::set<std::string> names;
  for (const Algorithm* algorithm : registry().algorithms()) {
    if (gradient_rule(algorithm->op) != nullptr) names.insert(algorithm->op);
  }
  return names;
}

}  // namespace sprat
