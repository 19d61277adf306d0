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

/// The promise of every algorithm here.
Numerics numerics_of(const InstructionSet& set);

/// How many rows of a light operator are worth handing to another thread.
inline int64_t rows_per_task(int64_t width) { return 1 + (16 << 10) / (width + 1); }

/// An input's floats from an element on, or null if it is absent.
inline float* floats_from(const Operand& operand, int64_t at) {
  return operand.present() ? operand.data<float>() + at : nullptr;
}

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

/// Those of list.inc, in its order.
std::vector<Algorithm> algorithms(const InstructionSet& set);

}  // namespace sprat::cpu
