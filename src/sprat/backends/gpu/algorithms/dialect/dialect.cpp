#include "sprat/backends/gpu/algorithms/dialect/dialect.h"

namespace sprat::gpu {

// What comes later is preferred.
Algorithms all_algorithms() {
  Algorithms all;
  add_cublaslt(all);
  add_cudnn(all);
  add_scalar_convolution(all);
  add_shared_algorithms(all);
  add_attention_tiles(all);
  add_gemm_tiles(all);
  add_convolution_tiles(all);
  return all;
}

}  // namespace sprat::gpu
