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
  const int64_t columns = weight.columns();
  const int64_t groups = columns / group_size;
  Quantised& input = quantised_.emplace_back(Quantised{scheme});
  input.terms[0] = Scratch<InputGroup>(tokens() * groups);
  if (two_terms_) input.terms[1] = Scratch<InputGroup>(tokens() * groups);

  constexpr int64_t tokens_per_task = 4;
  parallel_ranges(tokens(), tokens_per_task, [&](int64_t first, int64_t end) {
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
  const int64_t first_element = block.first_token * weight.columns();
  Product product = {.panels = weight.panel(block.first_panel),
                     .panel_bytes = weight.panel_bytes(),
                     .rows = rows,
                     .columns = weight.columns(),
                     .levels = weight.format().levels.data(),
                     .unit = weight.format().unit,
                     .input = x_.data<float>() + first_element,
                     .tokens = block.tokens,
                     .out = out,
                     .out_stride = out_stride};
  const auto add_to_rows = [&](const float* addend, int64_t addend_stride) {
    for (int64_t token = 0; token < block.tokens; ++token) {
      set_.floats->add(out + token * out_stride, addend + token * addend_stride, rows);
    }
  };

  if (const Format* format = &weight.format(); !format->quantised()) {
    (format == &formats::f32   ? set_.floats->multiply_f32
     : format == &formats::f16 ? set_.floats->multiply_f16
                               : set_.floats->multiply_bf16)(product);
  } else {
    const Quantised& input = *find(format->scheme);
    const auto run =
        kernels().multiply[std::ranges::find(schemes::all, format->scheme) - schemes::all];
    product.input = input.terms[0].get() + first_element / group_size;
    run(product);
    if (two_terms_) {
      const Scratch<float> correction(block.tokens * rows);
      product.input = input.terms[1].get() + first_element / group_size;
      product.out = correction.get();
      product.out_stride = rows;
      run(product);
      add_to_rows(correction.get(), rows);
    }
  }
  if (bias != nullptr) add_to_rows(bias + first_row, 0);
  return rows;
}

}  // namespace sprat::cpu
