#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

Numerics numerics_of(const InstructionSet& set) {
  return {.tag = set.floats->fused ? "simd" : "simd without fused multiply-add"};
}

std::vector<Algorithm> algorithms(const InstructionSet& set) {
  return {panel_linear(set),          panel_gated_linear(set), panel_grouped_linear(set),
          panel_headwise_linear(set), simd_causal_conv(set),   simd_gate(set),
          simd_gated_delta(set),      simd_scaled_sum(set),    simd_soft_cap(set),
          simd_unpermute(set),        threaded_permute(set),   simd_norm(set),
          simd_rotate_and_store(set), tiled_attention(set)};
}

}  // namespace sprat::cpu
