// GroupedLinear and HeadwiseLinear on packed panels. Each matrix of a stack must begin a panel.
#include <algorithm>

#include "sprat/backends/cpu/product_input.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu {
namespace {

// Cuts the products of whole matrices into blocks. With many matrices each stays one task, whose
// streams are long; with few, their panels are shared out too.
std::vector<OutputBlock> blocks_of(const std::vector<OutputBlock>& products,
                                   const ProductInput& input, const Weight& weight) {
  constexpr int64_t tasks_per_thread = 4;
  constexpr int64_t least_panels = 4;
  const int64_t shares =
      ceil_div(tasks_per_thread * thread_count(), std::max<int64_t>(1, std::ssize(products)));
  std::vector<OutputBlock> blocks;
  for (const OutputBlock& whole : products) {
    const int64_t pieces = ceil_div(whole.tokens, input.most_block_tokens(weight));
    const int64_t tokens = round_up(ceil_div(whole.tokens, pieces), input.kernels().tile_tokens);
    const int64_t panels = round_up(ceil_div(whole.panels, shares), least_panels);
    for (int64_t token = 0; token < whole.tokens; token += tokens) {
      for (int64_t panel = 0; panel < whole.panels; panel += panels) {
        blocks.push_back({.first_token = whole.first_token + token,
                          .tokens = std::min(tokens, whole.tokens - token),
                          .first_panel = whole.first_panel + panel,
                          .panels = std::min(panels, whole.panels - panel),
                          .first_column = whole.first_column});
      }
    }
  }
  return blocks;
}

void run_grouped(const InstructionSet& set, const ops::GroupedLinear& op, Inputs in, Outputs out) {
  using Op = ops::GroupedLinear;
  ProductInput input(set, in[Op::x].tensor(), false);
  input.prepare_for(in[Op::weight].weight());
  if (in[Op::up].present()) input.prepare_for(in[Op::up].weight());

  const int64_t width = out[0].shape()[1];
  const int64_t panels = width / panel_rows;
  const std::span<const int32_t> starts = Op::checked_starts(in);
  std::vector<OutputBlock> products;
  for (int64_t group = 0; group + 1 < std::ssize(starts); ++group) {
    const int64_t tokens = starts[group + 1] - starts[group];
    if (tokens > 0) products.push_back({starts[group], tokens, group * panels, panels});
  }

  const std::vector<OutputBlock> blocks = blocks_of(products, input, in[Op::weight].weight());
  parallel_for(std::ssize(blocks), [&](int64_t index) {
    const OutputBlock& block = blocks[index];
    float* start =
        out[0].data<float>() + block.first_token * width + block.first_panel % panels * panel_rows;
    input.multiply_gated(op.activation, in.subspan(Op::weight), block, start, width);
  });
}

void run_headwise(const InstructionSet& set, const ops::HeadwiseLinear&, Inputs in, Outputs out) {
  using Op = ops::HeadwiseLinear;
  const Weight& weight = in[Op::weight].weight();
  ProductInput input(set, in[Op::x].tensor(), false);
  input.prepare_for(weight);

  const int64_t heads = in[Op::x].shape()[1] / weight.columns();
  const int64_t panels = weight.panel_count() / heads;
  std::vector<OutputBlock> products;
  for (int64_t head = 0; head < heads && input.tokens() > 0; ++head) {
    products.push_back({0, input.tokens(), head * panels, panels, head * weight.columns()});
  }

  const std::vector<OutputBlock> blocks = blocks_of(products, input, weight);
  parallel_for(std::ssize(blocks), [&](int64_t index) {
    const OutputBlock& block = blocks[index];
    float* start =
        out[0].data<float>() + block.first_token * weight.rows() + block.first_panel * panel_rows;
    input.multiply(weight, nullptr, block, start, weight.rows());
  });
}

Objection needs_whole_panels(Inputs in, const Operand& stack, int64_t matrices) {
  if (stack.shape()[0] / matrices % panel_rows == 0) return needs_panels(in);
  return "the rows of each matrix are no multiple of 16";
}

}  // namespace

Algorithm panel_grouped_linear(const InstructionSet& set) {
  using Op = ops::GroupedLinear;
  Algorithm algorithm = on_panels(set, run_grouped);
  algorithm.objection = [](const Operator&, Inputs in) {
    return needs_whole_panels(in, in[Op::weight], in[Op::starts].shape()[0] - 1);
  };
  return algorithm;
}

Algorithm panel_headwise_linear(const InstructionSet& set) {
  using Op = ops::HeadwiseLinear;
  Algorithm algorithm = on_panels(set, run_headwise);
  algorithm.objection = [](const Operator&, Inputs in) {
    return needs_whole_panels(in, in[Op::weight], in[Op::x].shape()[1] / in[Op::weight].shape()[1]);
  };
  return algorithm;
}

}  // namespace sprat::cpu
