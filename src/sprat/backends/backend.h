// What a GPU back end, a shared library beside this one, gives through its one entry point.
#pragma once

#include <vector>

#include "sprat/backends/builtins.h"
#include "sprat/ops/registry.h"

namespace sprat {

struct Backend {
  /// The build_id() of the library that it was linked with. Nothing else may be used unless that is
  /// the one that is running, so this member stays first.
  const char* build;
  /// The devices are never destroyed.
  Survey (*survey)();
  std::vector<Algorithm> (*algorithms)();
};

}  // namespace sprat

extern "C" const sprat::Backend* sprat_backend();
