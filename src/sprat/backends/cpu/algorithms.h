// The CPU's algorithms. Each divides a call among threads, and leaves the arithmetic to the
// kernels of an instruction set. Threads divide outputs only, so their number changes no bits.
#pragma once

#include <vector>

#include "sprat/backends/cpu/instruction_set.h"
#include "sprat/ops/registry.h"

namespace sprat::cpu {

/// The most of a result, and of the depth, that GEMM works on at once.
struct GemmBlock {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

inline constexpr GemmBlock usual_gemm_block = {384, 256, 256};

Algorithm blocked_gemm(const InstructionSet& set, std::string_view name, GemmBlock most);
Algorithm panel_linear(const InstructionSet& set);
Algorithm panel_gated_linear(const InstructionSet& set);
Algorithm panel_grouped_linear(const InstructionSet& set);
Algorithm panel_headwise_linear(const InstructionSet& set);
Algorithm simd_causal_conv(const InstructionSet& set);
Algorithm simd_copy(const InstructionSet& set);
Algorithm simd_fold(const InstructionSet& set);
Algorithm simd_unfold(const InstructionSet& set);
Algorithm simd_last_token(const InstructionSet& set);
Algorithm simd_gate(const InstructionSet& set);
Algorithm simd_gated_delta(const InstructionSet& set);
Algorithm simd_scaled_sum(const InstructionSet& set);
Algorithm simd_soft_cap(const InstructionSet& set);
Algorithm simd_unpermute(const InstructionSet& set);
Algorithm threaded_gather_columns(const InstructionSet& set);
Algorithm threaded_permute(const InstructionSet& set);
Algorithm simd_norm(const InstructionSet& set);
Algorithm simd_rotate_and_store(const InstructionSet& set);
Algorithm tiled_attention(const InstructionSet& set);
Algorithm tiled_flash_attention(const InstructionSet& set);
Algorithm tiled_flash_attention_backward(const InstructionSet& set);

/// The promise of every algorithm here.
Numerics numerics_of(const InstructionSet& set);

/// How many rows of a light operator are worth handing to another thread.
inline int64_t rows_per_task(int64_t width) { return 1 + (16 << 10) / (width + 1); }

/// Memory for one call's intermediate values.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(int64_t count) : buffer_(host().allocate(count * sizeof(T), Lifetime::step)) {}

  T* get() const { return reinterpret_cast<T*>(buffer_.get()); }

 private:
  Buffer buffer_;
};

/// Every algorithm above, and those of training_algorithms.h and images/image_algorithms.h.
std::vector<Algorithm> algorithms(const InstructionSet& set);

}  // namespace sprat::cpu
