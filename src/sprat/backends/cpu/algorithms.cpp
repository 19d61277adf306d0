#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

Numerics numerics_of(const InstructionSet& set) {
  return {.tag = set.floats->fused ? "simd" : "simd without fused multiply-add"};
}

std::vector<Algorithm> algorithms(const InstructionSet& set) {
  return {panel_linear(set), panel_gated_linear(set), simd_norm(set), simd_rotate_and_store(set),
          tiled_attention(set)};
}

}  // namespace sprat::cpu
