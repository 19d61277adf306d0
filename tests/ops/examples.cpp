#include "ops/examples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sprat/ops/attention.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/take_rows.h"
#include "sprat/quant/float16.h"
#include "support/random.h"

namespace sprat {
namespace {

using Examples = std::vector<Example>;

template <class Op>
std::shared_ptr<const Operator> shared(Op op) {
  return std::make_shared<Op>(op);
}

std::vector<const Format*> readable_formats() {
  std::vector<const Format*> formats;
  for (const Format* format : all_formats()) {
    if (format->readable()) formats.push_back(format);
  }
  return formats;
}

// Activations that 8 bits hold exactly, so that integer kernels can be held to float accuracy.
// With `extreme`, they are as large and as one-sided as 16-bit sums ever meet.
Tensor lossless(Random& random, int64_t tokens, int64_t columns, bool extreme = false) {
  std::vector<float> values(tokens * columns);
  for (int64_t token = 0; token < tokens; ++token) {
    const int sign = token % 2 == 0 ? 1 : -1;
    for (int64_t i = 0; i < columns; ++i) {
      const int first_pair = i % group_size == 0 ? 127 : 0;
      const int other = extreme ? 63 + static_cast<int>(i % 2) : random.between(-63, 63);
      const int level = i % group_size < 2 ? first_pair : other;
      values[token * columns + i] = std::ldexp(sign * level, -7 - (i / group_size + token) % 3);
    }
  }
  return Tensor::of(values).reshaped({tokens, columns});
}

// Rows of equal values of alternating sign, which take the largest and the smallest codes.
Weight extreme_weight(const Format& format, int64_t rows, int64_t columns) {
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    values[i] = i / columns % 2 == 0 ? 1 : -1;
    if (i / columns % 4 >= 2 && i % group_size == 0) values[i] *= -1.001F;
  }
  return Weight::from_floats(format, rows, columns, values.data());
}

Examples linear_examples(Random& random) {
  Examples all;
  const auto plain = shared(ops::Linear());
  for (const Format* format : readable_formats()) {
    const int64_t columns = format->quantised() ? std::lcm(96, format->block_values) : 37;
    for (const auto& [tokens, rows] :
         {std::pair(0, 5), {1, 1}, {1, 277}, {2, 48}, {3, 17}, {7, 33}, {21, 70}}) {
      all.push_back(
          {plain,
           {lossless(random, tokens, columns), random.weight(*format, rows, columns), Tensor()},
           {0}});
    }
    all.push_back(
        {plain,
         {lossless(random, 2, columns, true), extreme_weight(*format, 4, columns), Tensor()},
         {0}});
    all.push_back({plain,
                   {Tensor::of(std::vector<float>(columns, 1)).reshaped({1, columns}),
                    extreme_weight(*format, 4, columns), Tensor()},
                   {0},
                   0.01});
    all.push_back({plain,
                   {random.tensor({5, columns}), random.weight(*format, 20, columns), Tensor()},
                   {0},
                   0.02});
    all.push_back({shared(ops::Linear(Activation::gelu_tanh, true)),
                   {random.tensor({11, columns}), random.weight(*format, 41, columns, 0.3F),
                    random.tensor({41})},
                   {0},
                   2e-4});
  }
  all.push_back({shared(ops::Linear(Activation::silu)),
                 {lossless(random, 139, 64), random.weight(formats::q4_0, 40, 64),
                  random.tensor({40}), random.weight(formats::q8_0, 7, 64), Tensor(),
                  random.weight(formats::f16, 16, 64), random.tensor({16})},
                 {0}});
  return all;
}

Examples gated_linear_examples(Random& random) {
  Examples all;
  for (const Format* format : readable_formats()) {
    const int64_t columns = std::lcm(64, format->block_values);
    for (const auto& [tokens, activation] :
         {std::pair(1, Activation::silu), {10, Activation::gelu_tanh}}) {
      const float spread = tokens == 1 ? 30 : 1;  // the first reaches both ends of exp
      all.push_back(
          {shared(ops::GatedLinear(activation)),
           {lossless(random, tokens, columns), random.weight(*format, 75, columns, spread),
            tokens == 1 ? Tensor() : random.tensor({75}), random.weight(formats::q8_0, 75, columns),
            random.tensor({75})},
           {0}});
    }
  }
  return all;
}

Examples norm_examples(Random& random) {
  Examples all;
  for (const auto& [tokens, width] : {std::pair(0, 8), {2, 3}, {3, 29}, {40, 576}}) {
    all.push_back(
        {shared(ops::Norm(false, 1e-2F)),
         {random.tensor({tokens, width}, 0.1F), Tensor(), random.tensor({width}), Tensor()},
         {0}});
    all.push_back({shared(ops::Norm(true, 1e-5F)),
                   {random.tensor({tokens, width}), random.tensor({tokens, width}),
                    random.tensor({width}), random.tensor({width})},
                   {0, 1}});
  }
  return all;
}

Examples take_rows_examples(Random& random) {
  const Tensor indices = Tensor::of(random.indices(5, 19));
  return {{shared(ops::TakeRows()), {random.tensor({19, 7}), indices}, {1}},
          {shared(ops::TakeRows()), {random.weight(formats::q4_0, 19, 64), indices}, {1}}};
}

Examples rotations_examples(Random& random) {
  return {
      {shared(ops::Rotations()), {Tensor::of(random.indices(5, 100000)), random.tensor({6})}, {0}}};
}

// Full of NaN, as a page that another sequence has used may be.
Tensor dirty_cache(const KvLayout& layout, int64_t pages) {
  Tensor cache(layout.type, {pages, layout.page_elements()});
  std::fill_n(cache.data<uint8_t>(), cache.bytes(), 0xFF);
  return cache;
}

Examples rotate_and_store_examples(Random& random) {
  Examples all;
  for (const DType type : {DType::f32, DType::f16}) {
    for (const auto& [size, pairs] : {std::pair(64, 32), {22, 5}, {6, 0}}) {
      const KvLayout layout = {type, 2, size};
      constexpr int64_t tokens = 41;
      std::vector<int32_t> slots(tokens);
      for (int i = 0; i < tokens; ++i) slots[i] = (50 + i * 7) % (3 * page_positions);
      all.push_back({shared(ops::RotateAndStore(layout)),
                     {random.tensor({tokens, 4 * size}), random.tensor({tokens, 2 * size}),
                      random.tensor({tokens, 2 * size}),
                      pairs > 0 ? random.tensor({tokens, 2, pairs}) : Tensor(), Tensor::of(slots),
                      dirty_cache(layout, 3)},
                     {0, 1, 2, 3, 4}});
    }
  }
  return all;
}

// Each run is the positions [first, end) of a sequence of its own, whose pages are scattered.
Example attention_example(Random& random, const KvLayout& layout, int64_t group,
                          const std::vector<std::pair<int, int>>& runs) {
  constexpr int64_t width = 20;
  const int64_t pages = width * std::ssize(runs);
  std::vector<int32_t> table(pages);
  for (int i = 0; i < pages; ++i) table[i] = static_cast<int32_t>(i * 7 % pages);
  const Tensor cache = dirty_cache(layout, pages);
  const auto put = [&](int64_t index, float value) {
    if (layout.type == DType::f32) cache.data<float>()[index] = value;
    if (layout.type == DType::f16) cache.data<uint16_t>()[index] = float_to_f16(value);
  };

  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;
  for (int sequence = 0; const auto& [first, end] : runs) {
    for (int at = 0; at < end; ++at) {
      const int64_t slot =
          table[sequence * width + at / page_positions] * page_positions + at % page_positions;
      const std::vector<float> values = random.floats(2 * layout.heads * layout.head_size);
      for (int64_t i = 0; i < layout.heads * layout.head_size; ++i) {
        put(layout.key_index(slot, i / layout.head_size, i % layout.head_size), values[2 * i]);
        put(layout.value_index(slot, i / layout.head_size, i % layout.head_size),
            values[2 * i + 1]);
      }
      if (at < first) continue;
      positions.push_back(at);
      sequences.push_back(sequence);
    }
    ++sequence;
  }
  return {shared(ops::PagedAttention(layout, 0.4F)),
          {random.tensor({std::ssize(positions), layout.heads * group * layout.head_size}),
           Tensor::of(positions), Tensor::of(sequences),
           Tensor::of(table).reshaped({std::ssize(runs), width}), cache},
          {0, 1, 2}};
}

Examples paged_attention_examples(Random& random) {
  Examples all;
  for (const DType type : {DType::f32, DType::f16}) {
    all.push_back(attention_example(random, {type, 1, 64}, 3, {{600, 601}}));
    all.push_back(attention_example(random, {type, 2, 6}, 1, {{0, 70}, {70, 71}, {0, 1}}));
    all.push_back(attention_example(random, {type, 1, 40}, 5, {{249, 262}, {511, 513}}));
  }
  return all;
}

}  // namespace

std::vector<Example> examples_of(std::string_view op) {
  Random random;
  if (op == ops::Linear::id) return linear_examples(random);
  if (op == ops::GatedLinear::id) return gated_linear_examples(random);
  if (op == ops::Norm::id) return norm_examples(random);
  if (op == ops::TakeRows::id) return take_rows_examples(random);
  if (op == ops::Rotations::id) return rotations_examples(random);
  if (op == ops::RotateAndStore::id) return rotate_and_store_examples(random);
  if (op == ops::PagedAttention::id) return paged_attention_examples(random);
  return {};
}

}  // namespace sprat
