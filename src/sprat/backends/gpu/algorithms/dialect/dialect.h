// The algorithms whose kernels exist only in the CUDA dialect, and those of NVIDIA's libraries.
#pragma once

#include "sprat/backends/gpu/algorithms/algorithms.h"

namespace sprat::gpu {

void add_cublaslt(Algorithms& all);
void add_cudnn(Algorithms& all);
void add_scalar_convolution(Algorithms& all);
void add_attention_tiles(Algorithms& all);
void add_gemm_tiles(Algorithms& all);
void add_convolution_tiles(Algorithms& all);

}  // namespace sprat::gpu
