#include "ops/examples.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sprat/ops/columns.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/routing.h"
#include "sprat/ops/take_rows.h"
#include "sprat/quant/float16.h"
#include "support/random.h"

namespace sprat {
namespace {

// One format for each scheme, whose rows are the scheme's own arrays, so that they can hold any
// codes and scales: for each block a scale and an offset, then the parts', then the codes.
template <size_t Index>
constexpr Format scheme_format() {
  constexpr Scheme scheme = schemes::all[Index];
  Format format = {"scheme", Index, block_size(scheme), 4 + 32 + block_size(scheme)};
  format.decode = [](const std::byte*, int64_t, float*) {};
  format.unpack = [](const std::byte* blocks, int64_t count, const Unpacked& all) {
    constexpr Scheme kind = schemes::all[Index];
    for (int64_t first = 0; first < count;
         first += block_size(kind), blocks += 36 + block_size(kind)) {
      const Unpacked out = all.from(first, kind);
      std::memcpy(out.scales, blocks, 2);
      std::memcpy(out.offsets, blocks + 2, 2);
      std::memcpy(out.part_scales, blocks + 4, parts_in_block(kind));
      std::memcpy(out.part_offsets, blocks + 20, parts_in_block(kind));
      std::memcpy(out.codes, blocks + 36, block_size(kind));
    }
  };
  format.scheme = scheme;
  const int last = (1 << std::min(scheme.bits, 4)) - 1;
  for (int i = 0; i <= last; ++i)
    format.levels[i] = -scheme.zero + (2 * scheme.zero - 1) * i / last;
  format.unit = scheme.has_table ? 0.25F : 1;
  return format;
}

template <size_t... Index>
std::vector<const Format*> formats_of_kernels(std::index_sequence<Index...>) {
  static constexpr Format of_schemes[] = {scheme_format<Index>()...};
  return {&formats::f32, &formats::f16, &formats::bf16, &of_schemes[Index]...};
}

std::vector<const Format*> formats_of_kernels() {
  return formats_of_kernels(std::make_index_sequence<schemes::count>());
}

// Values of about 1 in size. With `extreme`, a row has only the lowest code or only the highest.
Weight any_weight(Random& random, const Format& format, int64_t rows, int64_t columns,
                  bool extreme = false) {
  if (!format.quantised()) return random.weight(format, rows, columns);
  const Scheme scheme = format.scheme;
  const int top = (1 << scheme.bits) - 1;
  const int part_top = scheme.part_size == 0 ? 1 : scheme.narrow_parts ? 15 : 127;
  const auto part = [&](int least) { return extreme ? part_top : random.between(least, part_top); };
  const auto scale = [&](int of) { return float_to_f16(random.between(50, 99) / 99.0F / of); };

  std::vector<uint8_t> bytes;
  for (int64_t first = 0; first < rows * columns; first += format.block_values) {
    const int exponent = random.between(122, 125);
    for (const int half :
         {scheme.exponent_scale ? exponent : scale(std::max(top, scheme.zero) * part_top),
          int{scale(part_top)}}) {
      bytes.insert(bytes.end(), {static_cast<uint8_t>(half), static_cast<uint8_t>(half >> 8)});
    }
    for (int i = 0; i < 32; ++i) bytes.push_back(part(i < 16 && !scheme.has_offsets ? -128 : 0));
    for (int i = 0; i < format.block_values; ++i) {
      bytes.push_back(extreme ? first / columns % 2 * top : random.between(0, top));
    }
  }
  return {format, rows, columns, [&](int64_t row, std::byte*) {
            return reinterpret_cast<const std::byte*>(bytes.data()) + format.bytes(row * columns);
          }};
}

// Activations that 8 bits hold exactly, so that integer kernels can be held to float accuracy.
// With `extreme`, they are as large and as one-sided as 16-bit sums ever meet.
Tensor lossless(Random& random, const Format& format, int64_t tokens, int64_t columns,
                bool extreme = false) {
  const bool pairs_are_bounded = format.scheme.zero == 128;
  std::vector<float> values(tokens * columns);
  for (int64_t at = 0; at < tokens * columns; ++at) {
    const int64_t token = at / columns;
    const int64_t i = at % columns;
    int level = random.between(-63, 63);
    if (extreme) level = pairs_are_bounded ? 63 + static_cast<int>(i % 2) : 127;
    if (!extreme && i % group_size < 2) level = i % 2 == 0 ? 127 : 0;
    const int64_t block = i / block_size(format.scheme);
    values[at] = std::ldexp(token % 2 == 0 ? level : -level, -7 - (block + token) % 3);
  }
  return Tensor::of(values).reshaped({tokens, columns});
}

Examples linear_examples(Random& random) {
  Examples all;
  const auto plain = shared(ops::Linear());
  for (const Format* format : formats_of_kernels()) {
    const auto add = [&](const Tensor& x, int64_t rows, double rounding_error,
                         bool extreme = false) {
      all.push_back({plain,
                     {x, any_weight(random, *format, rows, x.shape()[1], extreme), Tensor()},
                     {0},
                     rounding_error});
    };
    const int64_t columns = format->quantised() ? std::max(96, format->block_values) : 37;
    for (const auto& [tokens, rows] : {std::pair(0, 5), {1, 1}, {1, 149}, {2, 48}, {9, 70}}) {
      add(lossless(random, *format, tokens, columns), rows, 0);
    }
    add(lossless(random, *format, 18, 1024), 17, 0);
    add(lossless(random, *format, 17, columns), 83, 0);
    add(lossless(random, *format, 2, columns, true), 2, 0, true);
    add(Tensor::of(std::vector<float>(columns, 1)).reshaped({1, columns}), 2, 0.01, true);
    add(random.tensor({5, columns}), 20, 0.03);
    all.push_back({shared(ops::Linear(Activation::gelu_tanh, true)),
                   {random.tensor({3, columns}), any_weight(random, *format, 41, columns),
                    random.tensor({41})},
                   {0},
                   3e-4});
  }
  all.push_back({shared(ops::Linear(Activation::silu)),
                 {lossless(random, formats::q8_0, 139, 64), random.weight(formats::q4_0, 40, 64),
                  random.tensor({40}), random.weight(formats::q8_0, 7, 64), Tensor(),
                  random.weight(formats::f16, 16, 64), random.tensor({16})},
                 {0}});
  return all;
}

Examples gated_linear_examples(Random& random) {
  Examples all;
  constexpr int64_t columns = 64;
  for (const Format* format : {&formats::f16, &formats::q4_0, &formats::q8_0}) {
    for (const auto& [tokens, activation] : {std::pair(1, Activation::silu),
                                             {10, Activation::gelu_tanh},
                                             {3, Activation::clamped_swish}}) {
      const float spread = tokens == 1 ? 30 : 1;  // the first reaches both ends of exp
      all.push_back(
          {shared(ops::GatedLinear(activation)),
           {lossless(random, *format, tokens, columns), random.weight(*format, 75, columns, spread),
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
    all.push_back({shared(ops::Norm(false, 1e-6F)),
                   {random.tensor({tokens, width}), Tensor(), Tensor(), Tensor()},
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
          {shared(ops::TakeRows()), {Tensor::of(random.indices(19, 1000)), indices}, {1}},
          {shared(ops::TakeRows()), {random.weight(formats::q4_0, 19, 64), indices}, {1}}};
}

Examples rotations_examples(Random& random) {
  return {{shared(ops::Rotations(1.2F)),
           {Tensor::of(random.indices(5, 100000)), random.tensor({6})},
           {0}}};
}

Examples grouped_linear_examples(Random& random) {
  Examples all;
  const std::vector<int32_t> starts = {0, 1, 1, 140, 143, 143};
  for (const Format* format : {&formats::bf16, &formats::q4_0, &formats::q4_k}) {
    const int64_t columns = std::max(64, format->block_values);
    for (const int64_t rows : {80, 5}) {
      const Tensor x = lossless(random, *format, starts.back(), columns);
      const auto stack = [&] { return random.weight(*format, 5 * rows, columns); };
      all.push_back({shared(ops::GroupedLinear()),
                     {x, Tensor::of(starts), stack(), Tensor(), Tensor(), Tensor()}});
      all.push_back({shared(ops::GroupedLinear(Activation::silu)),
                     {x, Tensor::of(starts), stack(), random.tensor({5 * rows}), stack(),
                      random.tensor({5 * rows})}});
    }
  }
  return all;
}

Examples headwise_linear_examples(Random& random) {
  Examples all;
  for (const Format* format : {&formats::f32, &formats::q8_0, &formats::q4_k}) {
    const int64_t columns = std::max(32, format->block_values);
    for (const auto& [tokens, rows] : {std::pair(0, 16), {1, 96}, {19, 32}, {2, 7}}) {
      all.push_back({shared(ops::HeadwiseLinear()),
                     {lossless(random, *format, tokens, 3 * columns),
                      random.weight(*format, 3 * rows, columns)},
                     {0}});
    }
  }
  return all;
}

Examples elementwise_examples(Random& random) {
  Examples all;
  for (const Shape& shape : {Shape{0, 4}, Shape{3, 1}, Shape{5, 37}, Shape{3, 9001}}) {
    const Tensor x = random.tensor(shape, 6);
    const Tensor y = random.tensor(shape, 6);
    all.push_back({shared(ops::ScaledSum(0.3F)), {x, y}, {0, 1}});
    all.push_back({shared(ops::ScaledSum(-2)), {x, Tensor()}, {0}});
    for (const Activation activation :
         {Activation::none, Activation::sigmoid, Activation::clamped_swish}) {
      all.push_back({shared(ops::Gate(activation)), {x, y}, {0, 1}});
    }
    all.push_back({shared(ops::Gate(Activation::silu)), {random.tensor({shape[0], 1}), y}, {0, 1}});
    for (const float cap : {0.1F, 5.0F, 500.0F})
      all.push_back({shared(ops::SoftCap(cap)), {x}, {0}});
    all.push_back({shared(ops::SliceColumns(shape[1] / 3, shape[1] / 2)), {x}, {0}});
    all.push_back({shared(ops::JoinColumns()), {x, random.tensor({shape[0], 3})}, {0, 1}});
  }
  return all;
}

Examples routing_examples(Random& random) {
  const ops::RoutingRule grouped = {.chosen = 3,
                                    .scores = ops::RoutingRule::Scores::sigmoid,
                                    .groups = 4,
                                    .kept_groups = 2,
                                    .group_leaders = 2};
  Examples all = {
      {shared(ops::Route({.chosen = 2})),
       {random.tensor({9, 5}), Tensor(), random.tensor({5})},
       {0}},
      {shared(ops::Route(grouped)), {random.tensor({9, 12}), random.tensor({12}), Tensor()}, {0}}};
  for (const auto& [tokens, width] : {std::pair(0, 8), {1, 37}, {70, 300}}) {
    const auto choices = [&, tokens = tokens](int end, int less) {
      std::vector<int32_t> values = random.indices(tokens * 3, end + less);
      for (int32_t& value : values) value -= less;
      return Tensor::of(values).reshaped({tokens, 3});
    };
    all.push_back({shared(ops::Permute(11)), {random.tensor({tokens, width}), choices(9, 0)}});
    all.push_back({shared(ops::Unpermute()),
                   {random.tensor({20, width}), choices(20, 2), random.tensor({tokens, 3})},
                   {1, 2}});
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
  if (op == ops::GroupedLinear::id) return grouped_linear_examples(random);
  if (op == ops::HeadwiseLinear::id) return headwise_linear_examples(random);
  Examples all = elementwise_examples(random);
  for (const Examples& more : {routing_examples(random), stateful_examples(op)}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  std::erase_if(all, [&](const Example& example) { return example.op->name() != op; });
  return all;
}

}  // namespace sprat
