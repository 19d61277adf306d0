// Linear and GatedLinear on packed panels.
#include <algorithm>

#include "sprat/backends/cpu/product_input.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/linear.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu {
namespace {

// Divides the output of a product of `panels` panels, each like those of `weight`, among tasks.
void for_each_block(const ProductInput& input, const Weight& weight, int64_t panels,
                    FunctionRef<void(const OutputBlock&)> task) {
  if (input.tokens() == 0) return;
  const int64_t most_tokens = input.most_block_tokens(weight);
  const int64_t block_tokens = round_up(
      ceil_div(input.tokens(), ceil_div(input.tokens(), most_tokens)), input.kernels().tile_tokens);

  // Every thread gets the same number of tasks: several if there is enough work, so that a
  // thread that falls behind can be helped, but never so small that the streams stay short.
  constexpr int64_t task_work = 1 << 20;
  const int64_t work = panels * weight.panel_bytes() * ceil_div(block_tokens, 4);
  const int64_t threads = thread_count();
  const int64_t most_per_thread = std::max<int64_t>(1, panels / threads / 4);
  const int64_t per_thread = std::clamp<int64_t>(work / task_work / threads, 1, most_per_thread);
  const int64_t unit = input.tokens() > 1 ? input.kernels().tile_panels : 1;
  const int64_t units = ceil_div(panels, unit);
  const int64_t shares = std::min(units, threads * per_thread);
  const auto start_of = [&](int64_t share) {
    return std::min(panels, share * units / shares * unit);
  };

  parallel_for(ceil_div(input.tokens(), block_tokens) * shares, [&](int64_t index) {
    const int64_t first_token = index / shares * block_tokens;
    const int64_t first_panel = start_of(index % shares);
    task({.first_token = first_token,
          .tokens = std::min(block_tokens, input.tokens() - first_token),
          .first_panel = first_panel,
          .panels = start_of(index % shares + 1) - first_panel});
  });
}

float* block_start(const Tensor& out, const OutputBlock& block) {
  return out.data<float>() + block.first_token * out.shape()[1] + block.first_panel * panel_rows;
}

void run_linear(const InstructionSet& set, const ops::Linear& op, Inputs in, Outputs out) {
  using Op = ops::Linear;
  const auto weight = [&](size_t i) -> const Weight& {
    return in[Op::first_weight + 2 * i].weight();
  };
  ProductInput input(set, in[Op::x].tensor(), op.has_outliers);
  int64_t panels = 0;
  for (size_t i = 0; i < out.size(); ++i) {
    input.prepare_for(weight(i));
    panels += weight(i).panel_count();
  }

  // The weights' panels are numbered end to end, so a block may cover parts of several.
  for_each_block(input, weight(0), panels, [&](OutputBlock block) {
    int64_t first = block.first_panel;
    int64_t end = first + block.panels;
    for (size_t i = 0; i < out.size(); ++i) {
      block.first_panel = std::max<int64_t>(first, 0);
      block.panels = std::min(end, weight(i).panel_count()) - block.first_panel;
      first -= weight(i).panel_count();
      end -= weight(i).panel_count();
      if (block.panels <= 0) continue;

      input.multiply_gated(op.activation, in.subspan(Op::first_weight + 2 * i, 2), block,
                           block_start(out[i], block), weight(i).rows());
    }
  });
}

void run_gated(const InstructionSet& set, const ops::GatedLinear& op, Inputs in, Outputs out) {
  using Op = ops::GatedLinear;
  const Weight& gate = in[Op::gate].weight();
  const Weight& up = in[Op::up].weight();
  ProductInput input(set, in[Op::x].tensor(), false);
  input.prepare_for(gate);
  input.prepare_for(up);

  for_each_block(input, gate, gate.panel_count(), [&](const OutputBlock& block) {
    input.multiply_gated(op.activation, in.subspan(Op::gate), block, block_start(out[0], block),
                         gate.rows());
  });
}

}  // namespace

Algorithm panel_linear(const InstructionSet& set) { return on_panels(set, run_linear); }

Algorithm panel_gated_linear(const InstructionSet& set) { return on_panels(set, run_gated); }

}  // namespace sprat::cpu
