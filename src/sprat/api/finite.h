#pragma once

#include <algorithm>
#include <cmath>

#include "sprat/api/module.h"
#include "sprat/base/error.h"

namespace sprat::nn {

/// Throws, calling the module `name`, if one of its tensors holds a NaN or an infinity.
inline void expect_finite(const Module& module, std::string_view name) {
  for (const auto& [called, values] : module.state_dict()) {
    if (std::ranges::all_of(values.to_vector(), [](float x) { return std::isfinite(x); })) continue;
    fail(Fault::numeric, "{} has a NaN or an infinity in {}; train it again at a lower rate", name,
         called);
  }
}

}  // namespace sprat::nn
