#include "sprat/backends/gpu/kernels/losses.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/cross_entropy.h"

namespace sprat::gpu {
namespace {

ClassLogits class_logits(const Operand& logits, const Operand& targets, const Queue& queue) {
  return {logits.data<float>(), targets.data<int32_t>(), logits.shape()[1], queue.finding};
}

void run_cross_entropy(const ops::CrossEntropy& op, Inputs in, Outputs out, const Queue& queue) {
  find_cross_entropy(queue, {.given = class_logits(in[op.logits], in[op.targets], queue),
                             .losses = out[0].data<float>(),
                             .log_sum_exp = out[1].data<float>(),
                             .tokens = out[0].shape()[0]});
}

void run_cross_entropy_backward(const ops::CrossEntropyBackward& op, Inputs in, Outputs out,
                                const Queue& queue) {
  differentiate_cross_entropy(queue, {.given = class_logits(in[op.logits], in[op.targets], queue),
                                      .log_sum_exp = in[op.log_sum_exp].data<float>(),
                                      .gradient = in[op.gradient].data<float>(),
                                      .result = out[0].data<float>(),
                                      .count = out[0].shape().count()});
}

void run_binary_cross_entropy(const ops::BinaryCrossEntropy& op, Inputs in, Outputs out,
                              const Queue& queue) {
  find_binary_cross_entropy(queue, {.logits = in[op.logits].data<float>(),
                                    .targets = in[op.targets].data<float>(),
                                    .result = out[0].data<float>(),
                                    .count = out[0].shape().count()});
}

}  // namespace

void add_losses(Algorithms& all) {
  all.push_back(gpu_algorithm(run_cross_entropy));
  all.push_back(gpu_algorithm(run_cross_entropy_backward));
  all.push_back(gpu_algorithm(run_binary_cross_entropy));
}

}  // namespace sprat::gpu
