#include "sprat/backends/gpu/kernels/norm.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {
namespace {

int threads_for_row(int64_t width) { return width <= 1024 ? 64 : 256; }

}  // namespace

void normalise(const Queue& queue, const NormCall& call) {
  launch_groups(queue, {"norm", {static_cast<int>(call.type)}, threads_for_row(call.width)},
                call.rows,
                {call.x, call.addend, call.weight, call.bias, call.result, call.sum, call.width,
                 call.centred, call.epsilon});
}

void differentiate_norm(const Queue& queue, const NormGradientCall& call) {
  launch_groups(queue, {"norm_gradient", {}, threads_for_row(call.width)}, call.rows,
                {call.x, call.weight, call.gradient, call.sum_gradient, call.of_x, call.of_weight,
                 call.width, call.centred, call.epsilon});
}

}  // namespace sprat::gpu
