#pragma once

#include <string>
#include <vector>

#include "sprat/ops/examples/example.h"
#include "sprat/ops/registry.h"

namespace sprat {

/// All that a call produced.
struct Outcome {
  std::vector<Tensor> outputs;
  std::vector<Tensor> written_inputs;
};

/// Gives the example copies of the inputs that its operator writes, and returns them.
std::vector<Tensor> copy_written_inputs(Example& example);

/// Runs an algorithm or, given none, the reference, where the example lies, and leaves that as it
/// was. Outputs start as NaN, between rows that must stay so; it throws if they do not. The outcome
/// is on the host.
Outcome run_example(const Algorithm* algorithm, Example example);

bool same_bits(const Tensor& one, const Tensor& other);
bool same_bits(const Outcome& one, const Outcome& other);

}  // namespace sprat
