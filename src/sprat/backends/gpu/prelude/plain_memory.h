// The prelude's functions of memory, for cards that do none of this in the background.
#pragma once

#include "sprat/backends/gpu/prelude/basics.h"

namespace sprat::gpu {

SPRAT_DEVICE void start_copy(Chunk& target, const void* source, bool valid) {
  target = valid ? *static_cast<const Chunk*>(source) : Chunk{};
}

SPRAT_DEVICE void commit_copies() {}
template <int Pending>
SPRAT_DEVICE void await_copies() {}

SPRAT_DEVICE void prefetch(const void*, int) {}
SPRAT_DEVICE void await_inputs() {}

}  // namespace sprat::gpu
