#include "sprat/backends/cpu/algorithms.h"

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/training_algorithms.h"

namespace sprat::cpu {

Numerics numerics_of(const InstructionSet& set) {
  return {.tag = set.floats->fused ? "simd" : "simd without fused multiply-add"};
}

std::vector<Algorithm> algorithms(const InstructionSet& set) {
  return {panel_linear(set),
          panel_gated_linear(set),
          panel_grouped_linear(set),
          panel_headwise_linear(set),
          simd_causal_conv(set),
          simd_gate(set),
          simd_gated_delta(set),
          simd_scaled_sum(set),
          simd_soft_cap(set),
          simd_unpermute(set),
          threaded_gather_columns(set),
          threaded_permute(set),
          simd_norm(set),
          simd_rotate_and_store(set),
          tiled_attention(set),
          simd_copy(set),
          simd_fold(set),
          simd_unfold(set),
          simd_last_token(set),
          blocked_gemm(set, "blocked_small", {132, 256, 128}),
          blocked_gemm(set, "blocked_large", {516, 512, 256}),
          blocked_gemm(set, "blocked", usual_gemm_block),
          tiled_flash_attention(set),
          tiled_flash_attention_backward(set),
          blocked_widened_linear(set),
          blocked_linear_backward(set),
          simd_activate(set),
          simd_adamw(set),
          simd_cross_entropy(set),
          simd_cross_entropy_backward(set),
          simd_dropout(set),
          simd_gate_backward(set),
          simd_gated_delta_backward(set),
          simd_norm_backward(set),
          simd_rotate(set),
          simd_scatter_rows(set),
          simd_sgd(set),
          simd_soft_cap_backward(set),
          simd_sum_squares(set),
          threaded_binary(),
          threaded_reduce(),
          threaded_unary(),
          smm_conv(set),
          gemm_conv(set),
          implicit_gemm_conv(set),
          implicit_precomp_gemm_conv(set),
          direct_conv(set),
          winograd_conv(set),
          depthwise_conv(set),
          transposed_conv_input_gradient(set),
          gemm_conv_weight_gradient(set),
          direct_pool(set),
          direct_pool_backward(set),
          simd_scale_channels(set),
          simd_join_channels(set)};
}

}  // namespace sprat::cpu
