// What our own algorithms of convolution and of its gradients share.
#pragma once

#include "sprat/backends/gpu/algorithms/image_operands.h"
#include "sprat/ops/convolution_backward.h"

namespace sprat::gpu {

using Conv2dLauncher = void (*)(const Queue&, const Conv2dCall&);

void run_convolution(const ops::Conv2d& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher convolve);
void run_convolution(const ops::ConvInputGradient& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher differentiate);
void run_convolution(const ops::ConvWeightGradient& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher differentiate);

template <class Op, Conv2dLauncher Launcher>
Algorithm conv_algorithm(std::string_view name) {
  return image_algorithm<Op>(name, [](const Op& op, Inputs in, Outputs out, const Queue& queue) {
    run_convolution(op, in, out, queue, Launcher);
  });
}

}  // namespace sprat::gpu
