#include "sprat/backends/gpu/kernels/top_token.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

void find_top_tokens(const Queue& queue, const TopTokenCall& call) {
  launch_groups(queue, {"part_winners"}, call.rows * call.parts,
                {call.logits, call.winners, call.width, call.parts, top_token_part, no_top_token});
  launch_items(queue, {"row_winners", {}, 32}, call.rows,
               {call.winners, call.tokens, call.rows, call.parts});
}

}  // namespace sprat::gpu
