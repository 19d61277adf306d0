// What the algorithms of ops::Gemm share.
#pragma once

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/gemm.h"
#include "sprat/ops/gemm.h"

namespace sprat::gpu {

using GemmInputs = std::array<Tensor, ops::Gemm::input_count>;

BatchShape batch_of(const Shape& shape);
/// A null view for what is undefined.
Matrices matrices_of(const Tensor& tensor);
Tensor transposed_matrices(const Tensor& tensor);
/// The inputs must have been expanded to the result's batch.
GemmCall gemm_call(const ops::Gemm& op, const GemmInputs& in, const Tensor& result);

}  // namespace sprat::gpu
