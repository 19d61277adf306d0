#include "sprat/backends/cpu/blocked_product.h"
#include "sprat/ops/gemm.h"

namespace sprat::cpu {
namespace {

Algorithm gemm_in_blocks(const InstructionSet& set, std::string_view name, GemmBlock most) {
  using Op = ops::Gemm;
  const auto run = [kernels = set.floats, most](const Op& op, Inputs in, Outputs out) {
    const auto inputs = op.expanded(in, out[0].shape());
    multiply_in_blocks(*kernels, most,
                       {inputs[Op::a], inputs[Op::b], nullptr, inputs[Op::c], inputs[Op::bias],
                        out[0], op.alpha, op.beta});
  };
  return make_algorithm<Op>(name, numerics_of(set), run);
}

}  // namespace

Algorithm small_blocked_gemm(const InstructionSet& set) {
  return gemm_in_blocks(set, "blocked_small", {132, 256, 128});
}

Algorithm large_blocked_gemm(const InstructionSet& set) {
  return gemm_in_blocks(set, "blocked_large", {516, 512, 256});
}

Algorithm blocked_gemm(const InstructionSet& set) {
  return gemm_in_blocks(set, "blocked", usual_gemm_block);
}

}  // namespace sprat::cpu
