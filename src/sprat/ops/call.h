// The funnel: every computation of a model passes through call().
#pragma once

#include <initializer_list>
#include <vector>

#include "sprat/ops/operator.h"

namespace sprat {

/// Checks the inputs, allocates the outputs and runs the registry's algorithm for the call. The
/// check and the choice are made once for each combination of settings and types. An `algorithm`
/// that is not empty names the one that must run.
std::vector<Tensor> call(const Operator& op, Inputs in, std::string_view algorithm = {});

inline std::vector<Tensor> call(const Operator& op, std::initializer_list<Operand> in,
                                std::string_view algorithm = {}) {
  return call(op, Inputs(in.begin(), in.size()), algorithm);
}

}  // namespace sprat
