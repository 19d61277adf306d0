// Products with weights.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/widened_linear.h"
#include "sprat/quant/float16.h"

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
    if ((!extreme || pairs_are_bounded) && i % group_size < 2) level = i % 2 == 0 ? 127 : 0;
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
      if (rows == 1) all.back().factor_error *= 10;  // a lone sum may be far less than its terms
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
  for (const Activation activation : all_activations) {
    all.push_back(
        {shared(ops::Linear(activation)),
         {random.tensor({2, 9}), random.weight(formats::f32, 20, 9), random.tensor({20}, 6)},
         {0}});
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
  for (const Activation activation : all_activations) {
    const auto weight = [&] { return random.weight(formats::f32, 20, 9); };
    all.push_back({shared(ops::GatedLinear(activation)),
                   {random.tensor({2, 9}), weight(), random.tensor({20}, 6), weight(),
                    random.tensor({20}, 6)},
                   {0}});
  }
  return all;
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
  for (const Activation activation : all_activations) {
    const auto stack = [&] { return random.weight(formats::f32, 20, 9); };
    all.push_back({shared(ops::GroupedLinear(activation)),
                   {random.tensor({3, 9}), Tensor::of(std::vector<int32_t>{0, 1, 3}), stack(),
                    random.tensor({20}, 6), stack(), random.tensor({20}, 6)}});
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

// Both ways through each weight.
void add_widened(Random& random, int64_t tokens, const Tensor& starts, const Weight& weight,
                 bool biased, Examples& all) {
  const int64_t groups = starts.defined() ? starts.shape()[0] - 1 : 1;
  const auto by_token = starts.defined() ? std::vector<size_t>() : std::vector<size_t>{0};
  all.push_back({shared(ops::WidenedLinear()),
                 {random.tensor({tokens, weight.columns()}), starts, weight,
                  biased ? random.tensor({weight.rows()}) : Tensor()},
                 by_token});
  all.push_back({shared(ops::LinearBackward()),
                 {random.tensor({tokens, weight.rows() / groups}), starts, weight},
                 by_token});
}

Examples widened_examples(Random& random) {
  Examples all;
  for (const Format* format : formats_of_kernels()) {
    const int64_t columns = !format->quantised() ? 261 : format->block_values > 32 ? 512 : 288;
    add_widened(random, 2, {}, any_weight(random, *format, 19, columns), true, all);
  }
  add_widened(random, 0, {}, random.weight(formats::q8_0, 5, 32), false, all);
  add_widened(random, 1, {}, random.weight(formats::q4_0, 270, 32), false, all);
  const Tensor starts = Tensor::of(std::vector<int32_t>{0, 1, 1, 68});
  add_widened(random, 68, starts, random.weight(formats::q5_0, 3 * 21, 32), true, all);
  add_widened(random, 68, starts, random.weight(formats::f16, 3 * 5, 7), false, all);
  return all;
}

constexpr const Format* common_formats[] = {&formats::f16, &formats::q8_0, &formats::q4_k};

// The product of `tokens` rows with each of `count` weights [rows, columns].
Example product_benchmark(Example example, const Format& format, int64_t tokens, int64_t rows,
                          int64_t columns, int count = 1) {
  example.label = formatted("{} x {} [{}, {}]", tokens, format.name, rows, columns);
  example.flops = 2.0 * count * tokens * rows * columns;
  return example;
}

Examples linear_benchmarks(Random& random) {
  Examples all;
  for (const Format* format : common_formats) {
    const Weight weight = random.large_weight(*format, 2048, 2048);
    for (const int64_t tokens : {1, 8, 512}) {
      all.push_back(product_benchmark(
          {shared(ops::Linear()), {random.tensor({tokens, 2048}), weight, Tensor()}}, *format,
          tokens, 2048, 2048));
    }
  }
  return all;
}

Examples gated_linear_benchmarks(Random& random) {
  Examples all;
  for (const Format* format : common_formats) {
    const Weight gate = random.large_weight(*format, 3072, 1024);
    const Weight up = random.large_weight(*format, 3072, 1024);
    for (const int64_t tokens : {1, 512}) {
      all.push_back(
          product_benchmark({shared(ops::GatedLinear(Activation::silu)),
                             {random.tensor({tokens, 1024}), gate, Tensor(), up, Tensor()}},
                            *format, tokens, 3072, 1024, 2));
    }
  }
  return all;
}

Examples grouped_linear_benchmarks(Random& random) {
  Examples all;
  constexpr int experts = 32;
  const Weight gate = random.large_weight(formats::q4_k, experts * 512, 1024);
  const Weight up = random.large_weight(formats::q4_k, experts * 512, 1024);
  for (const int rows : {4, 2048}) {
    std::vector<int32_t> starts(experts + 1);
    for (int i = 0; i <= experts; ++i) starts[i] = rows * i / experts;
    all.push_back(product_benchmark(
        {shared(ops::GroupedLinear(Activation::silu)),
         {random.tensor({rows, 1024}), Tensor::of(starts), gate, Tensor(), up, Tensor()}},
        formats::q4_k, rows, 512, 1024, 2));
  }
  return all;
}

Examples headwise_linear_benchmarks(Random& random) {
  Examples all;
  constexpr int heads = 16;
  const Weight weight = random.large_weight(formats::q8_0, heads * 512, 128);
  for (const int64_t tokens : {1, 512}) {
    all.push_back(product_benchmark(
        {shared(ops::HeadwiseLinear()), {random.tensor({tokens, heads * 128}), weight}},
        formats::q8_0, tokens, 512, 128, heads));
  }
  return all;
}

Examples widened_benchmarks(Random& random) {
  Examples all;
  for (const Format* format : common_formats) {
    const Weight weight = random.large_weight(*format, 2048, 2048);
    for (const int64_t tokens : {128, 512}) {
      Examples both;
      add_widened(random, tokens, {}, weight, false, both);
      for (const Example& example : both) {
        all.push_back(product_benchmark(example, *format, tokens, 2048, 2048));
      }
    }
  }
  return all;
}

}  // namespace

Catalogue product_catalogue() {
  return {{ops::Linear::id, linear_examples, linear_benchmarks},
          {ops::GatedLinear::id, gated_linear_examples, gated_linear_benchmarks},
          {ops::GroupedLinear::id, grouped_linear_examples, grouped_linear_benchmarks},
          {ops::HeadwiseLinear::id, headwise_linear_examples, headwise_linear_benchmarks},
          {ops::WidenedLinear::id, widened_examples, widened_benchmarks},
          {ops::LinearBackward::id, widened_examples, widened_benchmarks}};
}

}  // namespace sprat
