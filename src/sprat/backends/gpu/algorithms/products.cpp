// The operators that read weights.
#include "sprat/backends/gpu/kernels/products.h"

#include <algorithm>
#include <cstring>

#include "sprat/backends/gpu/algorithms/tile_operands.h"
#include "sprat/backends/gpu/kernels/strip_products.h"
#include "sprat/backends/gpu/kernels/take_rows.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/take_rows.h"
#include "sprat/ops/widened_linear.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::gpu {
namespace {

enum class Method { dots, tiles };

WeightFormat format_of(const Weight& weight) {
  const Format& format = weight.format();
  WeightFormat plain = {.scheme = -1, .unit = format.unit, .panel_bytes = weight.panel_bytes()};
  if (format.quantised()) {
    plain.scheme = static_cast<int>(std::ranges::find(schemes::all, format.scheme) - schemes::all);
    std::memcpy(plain.levels, format.levels.data(), sizeof plain.levels);
  } else if (&format != &formats::f32) {
    plain.element = &format == &formats::f16 ? Element::f16 : Element::bf16;
  }
  return plain;
}

const uint8_t* panels_in(const Operand& weight) {
  return weight.present() ? reinterpret_cast<const uint8_t*>(weight.weight().panel(0)) : nullptr;
}

// Gathers products with one x, and launches together those that it can.
class Products {
 public:
  Products(Method method, const Tensor& x, const Queue& queue, Activation activation)
      : method_(method), device_(x.device()), queue_(queue), x_(x) {
    if (reinterpret_cast<uintptr_t>(x.data<float>()) % 16 != 0) x_ = contiguous_copy(x);
    call_ = {
        .activation = activation, .x = x_.data<float>(), .matrices = 1, .finding = queue.finding};
  }

  ProductCall& settings() { return call_; }

  void add(const Operand& weight, const Operand& bias, const Tensor& result, const Operand& up = {},
           const Operand& up_bias = {}) {
    const Format* format = &weight.weight().format();
    if (up.present() && &up.weight().format() != format)
      return add_apart(weight, bias, result, up, up_bias);
    if (format != format_ || call_.product_count == most_products) launch();
    format_ = format;
    call_.format = format_of(weight.weight());
    call_.columns = kernel_int(weight.shape()[1]);
    call_.x_rows = kernel_int(x_.shape().count() / call_.columns);
    call_.products[call_.product_count++] = {
        .panels = {panels_in(weight), panels_in(up)},
        .biases = {bias.data<float>(), up_bias.data<float>()},
        .result = result.data<float>(),
        .rows = kernel_int(weight.shape()[0] / call_.matrices)};
  }

  void launch() {
    if (call_.product_count == 0) return;
    if (method_ == Method::dots) {
      multiply_by_dots(queue_, call_);
    } else {
      const Buffer scratch =
          device_.allocate(tile_scratch_bytes(*queue_.card, call_), Lifetime::step);
      multiply_by_tiles(queue_, call_, scratch.get());
    }
    call_.product_count = 0;
  }

 private:
  // A kernel reads one format, so a gate of another is applied afterwards.
  void add_apart(const Operand& gate, const Operand& gate_bias, const Tensor& result,
                 const Operand& up, const Operand& up_bias) {
    const ops::Gate gating(std::exchange(call_.activation, Activation::none));
    const Tensor gates(DType::f32, result.shape(), device_);
    const Tensor values(DType::f32, result.shape(), device_);
    add(gate, gate_bias, gates);
    add(up, up_bias, values);
    launch();
    const Operand in[] = {gates, values};
    registry().select(gating, in, "simt").algorithm->prepare(gating, in)(in, {&result, 1});
  }

  Method method_;
  Device& device_;
  const Queue& queue_;
  Tensor x_;
  const Format* format_ = nullptr;
  ProductCall call_;
};

template <Method How>
void run_linear(const ops::Linear& op, Inputs in, Outputs out, const Queue& queue) {
  Products products(How, in[op.x].tensor(), queue, op.activation);
  products.settings().has_outliers = op.has_outliers;
  for (size_t i = 0; i < out.size(); ++i) {
    products.add(in[op.first_weight + 2 * i], in[op.first_bias + 2 * i], out[i]);
  }
  products.launch();
}

template <Method How>
void run_gated(const ops::GatedLinear& op, Inputs in, Outputs out, const Queue& queue) {
  Products products(How, in[op.x].tensor(), queue, op.activation);
  products.add(in[op.gate], in[op.gate_bias], out[0], in[op.up], in[op.up_bias]);
  products.launch();
}

template <Method How>
void run_grouped(const ops::GroupedLinear& op, Inputs in, Outputs out, const Queue& queue) {
  Products products(How, in[op.x].tensor(), queue, op.activation);
  products.settings().starts = in[op.starts].data<int32_t>();
  products.settings().matrices = kernel_int(in[op.starts].shape()[0] - 1);
  products.add(in[op.weight], in[op.bias], out[0], in[op.up], in[op.up_bias]);
  products.launch();
}

template <Method How>
void run_headwise(const ops::HeadwiseLinear& op, Inputs in, Outputs out, const Queue& queue) {
  Products products(How, in[op.x].tensor(), queue, Activation::none);
  products.settings().matrices = kernel_int(in[op.x].shape()[1] / in[op.weight].shape()[1]);
  products.add(in[op.weight], {}, out[0]);
  products.launch();
}

Objection unreadable_weight(const Operator&, Inputs in) {
  for (const Operand& input : in) {
    if (input.is_weight() &&
        (input.weight().rows() > INT32_MAX / 2 || input.weight().panel_bytes() > INT32_MAX / 2)) {
      return "a weight is too large";
    }
  }
  return std::nullopt;
}

Objection objection_to_tiles(const Operator& op, Inputs in) {
  if (Objection lack = lack_of_shared_memory(in, tile_product_bytes())) return lack;
  for (const Operand& input : in) {
    if (input.is_weight() && &input.weight().format() == &formats::f32)
      return "it would round f32 weights";
  }
  return unreadable_weight(op, in);
}

// Dots read the weights once for every four rows; tiles once, but always compute 128 rows.
bool has_many_rows(const Operator& op, Inputs in) {
  constexpr int64_t most_for_dots = 8;
  const int64_t matrices =
      op.name() == ops::GroupedLinear::id ? in[ops::GroupedLinear::starts].shape()[0] - 1 : 1;
  const Card& card = device_of(in).card();
  return (card.has_matrix_units || card.prefers_tiles) &&
         in.front().shape()[0] > most_for_dots * matrices;
}

template <class Run>
void add_methods(Algorithms& all, Run by_dots, Run by_tiles) {
  all.push_back(gpu_algorithm("dots", {.tag = "dots", .rounds_activations = true}, by_dots));
  all.back().objection = unreadable_weight;
  all.push_back(gpu_algorithm(
      "tiles", {.tag = "tiles", .batch_invariant = false, .rounds_factors = true}, by_tiles));
  all.back().objection = objection_to_tiles;
  all.back().suits = has_many_rows;
}

void run_take_rows(const ops::TakeRows& op, Inputs in, Outputs out, const Queue& queue) {
  const Operand& table = in[op.table];
  TakeCall take = {.table_rows = table.shape()[0],
                   .width = table.shape().with_rows(1).count(),
                   .indices = in[op.indices].data<int32_t>(),
                   .count = out[0].shape()[0],
                   .result = out[0].data<void>(),
                   .finding = queue.finding};
  if (table.is_weight()) {
    take.table = panels_in(table);
    take.format = format_of(table.weight());
    return take_weight_rows(queue, take);
  }
  take.table = table.data<uint8_t>();
  take.width *= size_of(out[0].type());
  take_tensor_rows(queue, take);
}

// A strip is widened by the kernels of take_rows, so that one product serves every format. It is as
// large as keeps the card busy.
template <class Op>
void run_widened(const Op&, Inputs in, Outputs out, const Queue& queue) {
  constexpr bool backward = std::is_same_v<Op, ops::LinearBackward>;
  const Operand& weight = in[ops::WidenedProduct::weight];
  const Operand& starts = in[ops::WidenedProduct::starts];
  const int stack_rows = kernel_int(weight.shape()[0]);
  const int columns = kernel_int(weight.shape()[1]);
  const int matrices = starts.present() ? kernel_int(starts.shape()[0] - 1) : 1;
  const int most_rows = std::min(stack_rows, queue.card->multiprocessors * panel_rows);
  const Tensor strip(DType::f32, {most_rows, columns}, device_of(in));
  for (int first = 0; first < stack_rows; first += most_rows) {
    const int count = std::min(most_rows, stack_rows - first);
    take_weight_rows(queue, {.table = panels_in(weight),
                             .table_rows = stack_rows,
                             .width = columns,
                             .first_row = first,
                             .count = count,
                             .result = strip.data<void>(),
                             .finding = queue.finding,
                             .format = format_of(weight.weight())});
    multiply_by_strip(queue,
                      {.x = in[ops::WidenedProduct::x].data<float>(),
                       .starts = starts.data<int32_t>(),
                       .strip = strip.data<float>(),
                       .bias = backward ? nullptr : in[ops::WidenedLinear::bias].data<float>(),
                       .result = out[0].data<float>(),
                       .tokens = kernel_int(out[0].shape()[0]),
                       .matrices = matrices,
                       .rows = stack_rows / matrices,
                       .columns = columns,
                       .first_row = first,
                       .strip_rows = count,
                       .backward = backward,
                       .finding = queue.finding});
  }
}

}  // namespace

void add_products(Algorithms& all) {
  add_methods(all, run_linear<Method::dots>, run_linear<Method::tiles>);
  add_methods(all, run_gated<Method::dots>, run_gated<Method::tiles>);
  add_methods(all, run_grouped<Method::dots>, run_grouped<Method::tiles>);
  add_methods(all, run_headwise<Method::dots>, run_headwise<Method::tiles>);
  all.push_back(gpu_algorithm(run_take_rows));
  all.push_back(gpu_algorithm(run_widened<ops::WidenedLinear>));
  all.push_back(gpu_algorithm(run_widened<ops::LinearBackward>));
}

}  // namespace sprat::gpu
