// How recurrent state is addressed. Kernels include this, so it holds only constants.
#pragma once

#include <cstdint>

namespace sprat {

/// What a token may read instead of a slot: zeros, or the state that the token before it left.
inline constexpr int32_t fresh_state = -1;
inline constexpr int32_t running_state = -2;
/// What a token writes to if its state is needed only by the next.
inline constexpr int32_t no_slot = -1;

/// The delta rule's state is held in strips of so many columns, which evolve independently.
inline constexpr int delta_strip = 32;

}  // namespace sprat
