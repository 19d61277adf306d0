#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

#define ALGORITHM(name) Algorithm name(const InstructionSet& set);
#include "sprat/backends/cpu/list.inc"
#undef ALGORITHM

Numerics numerics_of(const InstructionSet& set) {
  return {.tag = set.floats->fused ? "simd" : "simd without fused multiply-add"};
}

std::vector<Algorithm> algorithms(const InstructionSet& set) {
  return {
#define ALGORITHM(name) name(set),
#include "sprat/backends/cpu/list.inc"
#undef ALGORITHM
  };
}

}  // namespace sprat::cpu
