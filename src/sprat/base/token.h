#pragma once

#include <cstdint>

namespace sprat {

/// An index into a model's vocabulary.
using Token = int32_t;

}  // namespace sprat
