// Compiled as the kernels are.
#include "sprat/backends/gpu/drivers/probe.h"

#include "sprat/backends/gpu/drivers/cuda_names.h"
#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {
namespace {

__global__ void do_nothing() {}

}  // namespace

int kernel_architecture() {
  cudaFuncAttributes attributes = {};
  const auto* kernel = reinterpret_cast<const void*>(do_nothing);
  if (cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess) return 0;
  return greater(attributes.ptxVersion, 1);  // which AMD's runtime need not fill in
}

}  // namespace sprat::gpu
