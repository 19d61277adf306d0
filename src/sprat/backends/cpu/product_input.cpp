#include "sprat/backends/cpu/product_input.h"

#include <algorithm>

#include "sprat/base/thread_pool.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu {

ProductInput::ProductInput(const InstructionSet& set, const Tensor& x, bool two_terms)
    : set_(set), x_(x), two_terms_(two_terms) {}

const ProductInput::Quantised* ProductInput::find(Scheme scheme) const {
  const auto entry = std::ranges::find(quantised_, scheme, &Quantised::scheme);
  return entry == quantised_.end() ? nullptr : &*entry;
}

void ProductInput::prepare_for(const Weight& weight) {
  const Scheme scheme = weight.format().scheme;
  if (!weight.format().quantised() || find(scheme) != nullptr) return;
  const int64_t columns = x_.shape()[1];
  const int64_t groups = columns / group_size;
  const auto kernel = kernels().multiply[std::ranges::find(schemes::all, scheme) - schemes::all];
  Quantised& input = quantised_.emplace_back(Quantised{scheme, kernel});
  input.terms[0] = Scratch<InputGroup>(tokens() * groups);
  if (two_terms_) input.terms[1] = Scratch<InputGroup>(tokens() * groups);

  parallel_ranges(tokens(), rows_per_task(2 * columns), [&](int64_t first, int64_t end) {
    const auto remainder = two_terms_ ? Scratch<float>(columns) : Scratch<float>();
    for (int64_t token = first; token < end; ++token) {
      kernels().quantise(scheme, x_.data<float>() + token * columns, columns,
                         input.terms[0].get() + token * groups, remainder.get());
      if (!two_terms_) continue;
      kernels().quantise(scheme, remainder.get(), columns, input.terms[1].get() + token * groups,
                         nullptr);
    }
  });
}

int64_t ProductInput::multiply(const Weight& weight, const float* bias, const OutputBlock& block,
                               float* out, int64_t out_stride) const {
  const int64_t first_row = block.first_panel * panel_rows;
  const int64_t rows = std::min(block.panels * panel_rows, weight.rows() - first_row);
  const int64_t first_element = block.first_token * x_.shape()[1] + block.first_column;
  Product product = {.panels = weight.panel(block.first_panel),
                     .panel_bytes = weight.panel_bytes(),
                     .rows = rows,
                     .columns = weight.columns(),
                     .levels = weight.format().levels.data(),
                     .unit = weight.format().unit,
                     .input = x_.data<float>() + first_element,
                     .input_stride = x_.shape()[1],
                     .tokens = block.tokens,
                     .out = out,
                     .out_stride = out_stride};
  const auto add_to_rows = [&](const float* addend, int64_t addend_stride) {
    for (int64_t token = 0; token < block.tokens; ++token) {
      float* row = out + token * out_stride;
      set_.floats->scaled_sum(row, addend + token * addend_stride, 1, rows, row);
    }
  };

  if (const Format* format = &weight.format(); !format->quantised()) {
    (format == &formats::f32   ? set_.floats->multiply_f32
     : format == &formats::f16 ? set_.floats->multiply_f16
                               : set_.floats->multiply_bf16)(product);
  } else {
    const Quantised& input = *find(format->scheme);
    product.input = input.terms[0].get() + first_element / group_size;
    input.multiply(product);
    if (two_terms_) {
      const Scratch<float> correction(block.tokens * rows);
      product.input = input.terms[1].get() + first_element / group_size;
      product.out = correction.get();
      product.out_stride = rows;
      input.multiply(product);
      add_to_rows(correction.get(), rows);
    }
  }
  if (bias != nullptr) add_to_rows(bias + first_row, 0);
  return rows;
}

void ProductInput::multiply_gated(Activation activation, Inputs weights, const OutputBlock& block,
                                  float* out, int64_t out_stride) const {
  const int64_t width =
      multiply(weights[0].weight(), weights[1].data<float>(), block, out, out_stride);
  const bool gates = weights.size() > 2 && weights[2].present();
  if (!gates && activation == Activation::none) return;

  const auto ups = gates ? Scratch<float>(block.tokens * width) : Scratch<float>();
  if (gates) multiply(weights[2].weight(), weights[3].data<float>(), block, ups.get(), width);
  for (int64_t token = 0; token < block.tokens; ++token) {
    float* row = out + token * out_stride;
    set_.floats->activate(activation, row, gates ? ups.get() + token * width : nullptr, width, row);
  }
}

int64_t ProductInput::most_block_tokens(const Weight& weight) const {
  // A block's activations stay in the second-level cache while the panels stream past them.
  constexpr int64_t cached_activation_bytes = 256 << 10;
  const int64_t token_bytes = weight.columns() * (weight.format().quantised() ? 1 : 4);
  return std::clamp<int64_t>(cached_activation_bytes / token_bytes, 32, max_product_tokens);
}

Objection needs_panels(Inputs in) {
  const auto unpacked = [](const Operand& input) {
    return input.is_weight() && !input.weight().packed();
  };
  return std::ranges::any_of(in, unpacked) ? "a weight is not packed into panels" : Objection();
}

}  // namespace sprat::cpu
