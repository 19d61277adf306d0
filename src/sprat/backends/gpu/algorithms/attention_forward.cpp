#include "sprat/backends/gpu/algorithms/dense_attention.h"
#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/backends/gpu/kernels/float_attention.h"
#include "sprat/backends/gpu/kernels/tile_attention.h"

namespace sprat::gpu {
namespace {

using Forward = ops::FlashAttention;

constexpr int forward_factors[] = {Forward::q, Forward::k, Forward::v};

void run_float_attention(const Forward& op, Inputs in, Outputs out, const Queue& queue) {
  attend_in_floats(queue, SurveyedAttention(op, in, queue).forward(out));
}

void run_tile_attention(const Forward& op, Inputs in, Outputs out, const Queue& queue) {
  const ChunkedFactors chunked(in, forward_factors);
  attend_on_tiles(queue, SurveyedAttention(op, chunked.operands(), queue).forward(out));
}

}  // namespace

void add_attention_forward(Algorithms& all) {
  all.push_back(gpu_algorithm(run_float_attention));
  all.push_back(
      gpu_algorithm("tiles", {.tag = "tiles", .rounds_factors = true}, run_tile_attention));
  all.back().objection = [](const Operator& op, Inputs in) {
    return objection_to_heads(op, in, forward_factors, widest_tiled_head, tile_attention_bytes);
  };
  all.back().suits = has_matrix_units;
}

}  // namespace sprat::gpu
