// Products with a packed weight, of which each task widens a strip at a time.
#include <algorithm>

#include "sprat/backends/cpu/blocked_product.h"
#include "sprat/backends/cpu/float_views.h"
#include "sprat/backends/cpu/product_input.h"
#include "sprat/backends/cpu/training_algorithms.h"
#include "sprat/ops/widened_linear.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu {
namespace {

constexpr GemmBlock widened_block = {516, 256, 256};
static_assert(widened_block.depth % group_size == 0 && Strip::most_width % group_size == 0);

// Writes `rows` by `columns` of a weight, from a row and the first column of a group on.
void widen_part(const InstructionSet& set, const Weight& weight, int64_t row, int64_t column,
                int64_t rows, int64_t columns, Matrix target) {
  const Format& format = weight.format();
  alignas(line_bytes) float widened[std::max(widened_block.depth, Strip::most_width) * panel_rows];
  for (const int64_t end = row + rows; row < end;) {
    const std::byte* panel = weight.panel(row / panel_rows);
    const int64_t lane = row % panel_rows;
    Matrix source = float_columns(widened + lane, panel_rows);
    if (format.quantised()) {
      set.training->widen(
          {panel, format.scheme, format.levels.data(), format.unit, column, columns}, widened);
    } else {
      source.start = const_cast<std::byte*>(panel) + format.bytes(column * panel_rows + lane);
      source.type = &format == &formats::f32   ? FloatType::f32
                    : &format == &formats::f16 ? FloatType::f16
                                               : FloatType::bf16;
    }
    const int64_t count = std::min(panel_rows - lane, end - row);
    set.floats->copy_matrix(source, target, count, columns);
    target.start = static_cast<float*>(target.start) + count * target.row_step;
    row += count;
  }
}

template <class Op>
void run_widened(const InstructionSet& set, Inputs in, const Tensor& result) {
  constexpr bool forward = std::is_same_v<Op, ops::WidenedLinear>;
  const Weight& weight = in[Op::weight].weight();
  const std::vector<int32_t> bounds = Op::bounds(in);
  const int64_t rows = weight.rows() / (std::ssize(bounds) - 1);
  for (int64_t group = 0; group + 1 < std::ssize(bounds); ++group) {
    const auto read_b = [&](const Strip& strip, float* values) {
      if (forward) {
        widen_part(set, weight, group * rows + strip.first_column, strip.first_row, strip.width,
                   strip.depth, float_columns(values, Strip::most_width));
      } else {
        widen_part(set, weight, group * rows + strip.first_row, strip.first_column, strip.depth,
                   strip.width, float_rows(values, Strip::most_width));
      }
    };
    const int64_t tokens = bounds[group + 1] - bounds[group];
    BlockedProduct product = {.a = in[Op::x].tensor().rows(bounds[group], tokens),
                              .read_b = read_b,
                              .result = result.rows(bounds[group], tokens)};
    if (forward && in[ops::WidenedLinear::bias].present()) {
      const Tensor& all = in[ops::WidenedLinear::bias].tensor();
      product.bias = all.rows(group * rows, rows).expanded({tokens, rows});
    }
    multiply_in_blocks(*set.floats, widened_block, product);
  }
}

template <class Op>
Algorithm on_widened_panels(const InstructionSet& set) {
  const auto run = [set](const Op&, Inputs in, Outputs out) { run_widened<Op>(set, in, out[0]); };
  Algorithm algorithm = make_algorithm<Op>("blocked", numerics_of(set), run);
  algorithm.objection = [](const Operator&, Inputs in) { return needs_panels(in); };
  return algorithm;
}

}  // namespace

Algorithm blocked_widened_linear(const InstructionSet& set) {
  return on_widened_panels<ops::WidenedLinear>(set);
}

Algorithm blocked_linear_backward(const InstructionSet& set) {
  return on_widened_panels<ops::LinearBackward>(set);
}

}  // namespace sprat::cpu
