// The host's half of each algorithm, which turns a call into a kernel's plain arguments. It is
// compiled once, and linked into every back end. Each file of this folder adds a few.
#pragma once

#include "sprat/backends/gpu/gpu_device.h"
#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/base/error.h"
#include "sprat/ops/registry.h"

namespace sprat::gpu {

using Algorithms = std::vector<Algorithm>;

/// Each set of kernels defines this: the CUDA dialect's in dialect/, and Vulkan's in its folder.
Algorithms all_algorithms();

/// Those for which every set has kernels.
void add_shared_algorithms(Algorithms& all);
void add_columns(Algorithms& all);
void add_elementwise(Algorithms& all);
void add_general(Algorithms& all);
void add_reorders(Algorithms& all);
void add_rotations(Algorithms& all);
void add_top_token(Algorithms& all);
void add_recurrences(Algorithms& all);
void add_routing(Algorithms& all);
void add_dense_attention(Algorithms& all);
void add_gemms(Algorithms& all);
void add_norms(Algorithms& all);
void add_paged_attention(Algorithms& all);
void add_products(Algorithms& all);
void add_reductions(Algorithms& all);
void add_updates(Algorithms& all);
void add_losses(Algorithms& all);
void add_scatter(Algorithms& all);
void add_convolutions(Algorithms& all);
void add_images(Algorithms& all);

inline GpuDevice& device_of(Inputs in) { return static_cast<GpuDevice&>(in.front().device()); }

/// Throws for f64, which only the kernels of images read.
constexpr Element element_of(DType type) {
  if (type == DType::f64) fail(Fault::unsupported, "this takes no f64 on a GPU; do it on the CPU");
  return static_cast<Element>(type);
}

/// On the same device.
Tensor contiguous_copy(const Tensor& tensor);

/// A size that a kernel counts in 32 bits, with room to round it up. Throws if it is too large.
inline int kernel_int(int64_t size) {
  if (size > 1 << 30) fail_launch("the call is too large");
  return static_cast<int>(size);
}

/// Describes the algorithm of `Op` that calls `run(op, inputs, outputs, queue)`.
template <class Op>
Algorithm gpu_algorithm(std::string_view name, const Numerics& numerics,
                        void (*run)(const Op&, Inputs, Outputs, const Queue&)) {
  Algorithm algorithm = make_algorithm<Op>(
      name, numerics,
      [run](const Op& op, Inputs in, Outputs out) { run(op, in, out, device_of(in).queue()); });
  algorithm.device = device_kind;
  return algorithm;
}

/// For an operator that has one algorithm, which is batch-invariant.
template <class Op>
Algorithm gpu_algorithm(void (*run)(const Op&, Inputs, Outputs, const Queue&)) {
  return gpu_algorithm("simt", {.tag = "simt"}, run);
}

}  // namespace sprat::gpu
