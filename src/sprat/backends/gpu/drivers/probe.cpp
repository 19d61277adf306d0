// Compiled as the kernels are.
#include "sprat/backends/gpu/drivers/probe.h"

#include <cuda_runtime.h>

namespace sprat::gpu {
namespace {

__global__ void do_nothing() {}

}  // namespace

int kernel_architecture() {
  cudaFuncAttributes attributes = {};
  return cudaFuncGetAttributes(&attributes, do_nothing) == cudaSuccess ? attributes.ptxVersion : 0;
}

}  // namespace sprat::gpu
