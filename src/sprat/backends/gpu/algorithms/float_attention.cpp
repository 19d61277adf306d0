#include "sprat/backends/gpu/kernels/float_attention.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/algorithms/dense_attention.h"

namespace sprat::gpu {
namespace {

void run_float_attention(const ops::FlashAttention& op, Inputs in, Outputs out,
                         const Queue& queue) {
  attend_in_floats(queue, SurveyedAttention(op, in, queue).forward(out));
}

}  // namespace

void add_float_attention(Algorithms& all) { all.push_back(gpu_algorithm(run_float_attention)); }

}  // namespace sprat::gpu
