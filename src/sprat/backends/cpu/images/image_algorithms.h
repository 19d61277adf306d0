// What the CPU's algorithms for images share.
#pragma once

#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

template <class T>
const WideKernels<T>& image_kernels(const InstructionSet& set) {
  if constexpr (std::is_same_v<T, float>) {
    return set.images->singles;
  } else {
    return set.images->doubles;
  }
}

template <class Op>
using ImageRun = void (*)(const InstructionSet&, const Op&, Inputs, Outputs);

/// Describes the algorithm that calls one of two functions by its output's type, unless that output
/// is empty.
template <class Op>
Algorithm image_algorithm(const InstructionSet& set, std::string_view name, ImageRun<Op> on_f32,
                          ImageRun<Op> on_f64) {
  return make_algorithm<Op>(name, numerics_of(set), [=](const Op& op, Inputs in, Outputs out) {
    if (out[0].shape().count() > 0)
      (out[0].type() == DType::f32 ? on_f32 : on_f64)(set, op, in, out);
  });
}

}  // namespace sprat::cpu
