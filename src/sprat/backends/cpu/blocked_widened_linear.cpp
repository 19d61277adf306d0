// Products with a packed weight, of which each task widens a part at a time.
#include <algorithm>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/backends/cpu/blocked_product.h"
#include "sprat/backends/cpu/float_views.h"
#include "sprat/backends/cpu/product_input.h"
#include "sprat/ops/widened_linear.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu {
namespace {

constexpr int64_t most_side = 256;
constexpr GemmBlock widened_block = {516, most_side, most_side};
static_assert(most_side % group_size == 0 && widest_strip % group_size == 0);

// Packs parts of one matrix of a weight, or of its transpose, as strips of f32.
class Widener {
 public:
  Widener(const InstructionSet& set, const Weight& weight, int64_t first_row)
      : set_(set), weight_(weight), first_row_(first_row), strip_(set.floats->strip_width) {}

  // A panel is a strip already, or some columns of one, unless a stack's matrix starts within it.
  void pack_transposed(const FactorPart& part, float* strips) const {
    clear_last_strip(part, strips);
    alignas(line_bytes) float room[most_side * panel_rows];
    for (int64_t done = 0, count = 0; done < part.width; done += count) {
      const int64_t row = first_row_ + part.first_column + done;
      count = std::min({rows_left_in_panel(row), strip_ - done % strip_, part.width - done});
      float* target = strips + done / strip_ * strip_ * part.depth + done % strip_;
      if (count == panel_rows && weight_.format().quantised()) {
        widen(row, part.first_row, part.depth, target, strip_);
      } else {
        set_.floats->copy_matrix(as_floats(row, part.first_row, part.depth, room),
                                 float_columns(target, strip_), count, part.depth);
      }
    }
  }

  void pack(const FactorPart& part, float* strips) const {
    clear_last_strip(part, strips);
    alignas(line_bytes) float room[most_side * panel_rows];
    for (int64_t done = 0, count = 0; done < part.depth; done += count) {
      const int64_t row = first_row_ + part.first_row + done;
      count = std::min(rows_left_in_panel(row), part.depth - done);
      Matrix source = as_floats(row, part.first_column, part.width, room);
      const int64_t element_bytes = source.type == FloatType::f32 ? 4 : 2;
      for (int64_t column = 0; column < part.width; column += strip_) {
        set_.floats->copy_matrix(source,
                                 float_rows(strips + column * part.depth + done * strip_, strip_),
                                 count, std::min(strip_, part.width - column));
        source.start = static_cast<std::byte*>(source.start) + strip_ * panel_rows * element_bytes;
      }
    }
  }

 private:
  static int64_t rows_left_in_panel(int64_t row) { return panel_rows - row % panel_rows; }

  void clear_last_strip(const FactorPart& part, float* strips) const {
    if (part.width % strip_ == 0) return;
    std::fill_n(strips + part.width / strip_ * strip_ * part.depth, strip_ * part.depth, 0.0F);
  }

  void widen(int64_t row, int64_t column, int64_t columns, float* out, int64_t stride) const {
    const Format& format = weight_.format();
    set_.training->widen({weight_.panel(row / panel_rows), format.scheme, format.levels.data(),
                          format.unit, column, columns, weight_.panel_bytes()},
                         out, stride);
  }

  // The rows from `row` to the end of its panel. Quantised ones are widened into `room`.
  Matrix as_floats(int64_t row, int64_t column, int64_t columns, float* room) const {
    const Format& format = weight_.format();
    const int64_t lane = row % panel_rows;
    Matrix rows = float_columns(room + lane, panel_rows);
    if (format.quantised()) {
      widen(row, column, columns, room, panel_rows);
      return rows;
    }
    rows.start = const_cast<std::byte*>(weight_.panel(row / panel_rows)) +
                 format.bytes(column * panel_rows + lane);
    rows.type = &format == &formats::f32   ? FloatType::f32
                : &format == &formats::f16 ? FloatType::f16
                                           : FloatType::bf16;
    return rows;
  }

  const InstructionSet& set_;
  const Weight& weight_;
  int64_t first_row_;
  int64_t strip_;
};

template <class Op>
void run_widened(const InstructionSet& set, Inputs in, const Tensor& result) {
  constexpr bool forward = std::is_same_v<Op, ops::WidenedLinear>;
  const Weight& weight = in[Op::weight].weight();
  const std::vector<int32_t> bounds = Op::bounds(in);
  const int64_t rows = weight.rows() / (std::ssize(bounds) - 1);
  for (int64_t group = 0; group + 1 < std::ssize(bounds); ++group) {
    const Widener widener(set, weight, group * rows);
    const auto pack_b = [&](const FactorPart& part, float* strips) {
      forward ? widener.pack_transposed(part, strips) : widener.pack(part, strips);
    };
    const int64_t tokens = bounds[group + 1] - bounds[group];
    BlockedProduct product = {.a = in[Op::x].tensor().rows(bounds[group], tokens),
                              .pack_b = pack_b,
                              .result = result.rows(bounds[group], tokens),
                              .sums_stretches_apart = !forward};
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
