#pragma once

#include <cstdint>

namespace sprat {

/// The 16 levels that round a normal variable with the least squared error (Lloyd and Max), scaled
/// to fill a byte, which kernels can look up. Kernels include this, so it is static.
static constexpr int8_t lloyd_max_levels[16] = {-127, -96, -75, -58, -44, -31, -18, -6,
                                                6,    18,  31,  44,  58,  75,  96,  127};

/// The variable's standard deviation, on that scale.
static constexpr float lloyd_max_deviation = 127 / 2.7326F;

}  // namespace sprat
