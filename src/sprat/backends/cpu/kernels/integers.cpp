// Products of quantised weights with 8-bit activations. Each group is summed exactly in integers
// and the groups are added in order, so the shape of a tile changes no bits.
#include "sprat/backends/cpu/kernels/panel_walk.h"

namespace sprat::cpu::SPRAT_ISA {
namespace {

// Sums codes * levels over a group, one row to a lane, in the cheapest way that cannot overflow.
template <Scheme S>
struct Dot {
  // A group of 4-bit products fits in the 16-bit halves of a lane, which are then widened once.
  static constexpr bool in_halves = !SPRAT_VNNI && S.bits <= 4;

  static int32_t start(int32_t level_sum) {
    return in_halves ? (-S.zero * level_sum) & 0xFFFF : -S.zero * level_sum;
  }

#if SPRAT_VNNI
  static Ints add(Ints sums, Ints codes, Ints levels) { return dot_quads(sums, codes, levels); }
  static Ints finish(Ints sums) { return sums; }
#else
  static Ints add(Ints sums, Ints codes, Ints levels) {
    using Halves [[gnu::vector_size(sizeof(Ints))]] = uint16_t;
    const Ints pairs = dot_pairs(codes, levels);
    sums = in_halves ? bits_as<Ints>(bits_as<Halves>(sums) + bits_as<Halves>(pairs))
                     : sums + add_halves(pairs);
#if defined(__x86_64__) && !defined(SPRAT_EMULATED)
    asm("" : "+v"(sums));  // or the compiler regroups the additions, and runs out of registers
#endif
    return sums;
  }
  static Ints finish(Ints sums) { return in_halves ? add_halves(sums) : sums; }
#endif
};

template <Scheme S>
void quantise_group(const float* x, InputGroup& group, float* remainder) {
  // Compared as integers, a NaN is the largest magnitude, and so reaches the result.
  const auto magnitude = [](Floats value) { return bits_as<Ints>(value) & 0x7FFFFFFF; };
  Ints largest = {};
  for (int i = 0; i < group_size; i += lanes) {
    const Floats value = load(x + i);
    largest = larger(largest, magnitude(value));
    // dot_pairs has 16 bits for two products with codes of up to 255, so two neighbouring levels
    // may not add up to more than 128. Bounding their sum costs a fraction of a bit, and saves
    // moving the signs of the weights for every token. All builds do it, to agree.
    if constexpr (S.bits == 8) largest = larger(largest, magnitude(value + exchange<1>(value)));
  }
  const auto bound = bits_as<float>(largest_lane(largest));
  const bool in_range = bound > 0x1p-100F && bound < infinity;
  const float inverse = in_range ? 127 / bound : 0;
  const float scale = bound / 127;

  Ints sums = {};
  for (int i = 0; i < group_size; i += lanes) {
    const Ints levels = in_range ? round_to_ints(load(x + i) * inverse) : Ints{};
    store(group.levels + i, levels);
    sums += levels;
    if (remainder != nullptr) store(remainder + i, load(x + i) - to_floats(levels) * scale);
  }
  group.scale = scale;
  group.start = Dot<S>::start(sum_lanes(sums));
}

template <Scheme S>
void quantise_strip(const float* x, int64_t tokens, int64_t columns, InputGroup* strip,
                    float* remainder) {
  for (int64_t column = 0; column < columns; column += group_size) {
    for (int64_t token = 0; token < tokens; ++token) {
      const int64_t at = token * columns + column;
      quantise_group<S>(x + at, *strip++, remainder != nullptr ? remainder + at : nullptr);
    }
  }
}

constexpr int strip_tokens = registers == 32 ? 8 : 8 / parts;

template <Scheme S>
struct IntegerTile {
  static constexpr int streams = 8 / parts;
  static constexpr int panels = registers == 32 ? 2 : 1;
  static constexpr int tokens = strip_tokens;
  static constexpr int block_bytes = block_scale_bytes + panel_rows * group_size * S.bits / 8;

  static Ints load_codes(const std::byte* block, int quad, int part) {
    const std::byte* line = block + block_scale_bytes + quad * S.bits / 8 * line_bytes;
    const auto words = read<Words>(line + part * sizeof(Words));
    return bits_as<Ints>(S.bits == 8 ? words : words >> (quad % 2 * 4) & 0x0F0F0F0F);
  }

  template <int Panels, int Tokens>
  [[gnu::noinline]] static void run(const Product& product, const Tile& tile) {
    constexpr int vectors = Panels * parts;
    const int64_t groups = product.columns / group_size;
    const int64_t stride = tile.panel_step * product.panel_bytes;
    const std::byte* block = product.panels + tile.first_panel * product.panel_bytes;
    const auto* input = static_cast<const InputGroup*>(product.input) + tile.first_token * groups;

    Floats totals[Tokens][vectors] = {};
    for (int64_t group = 0; group < groups; ++group, block += block_bytes, input += Tokens) {
      Ints sums[Tokens][vectors];
#pragma GCC unroll 16
      for (int i = 0; i < Tokens * vectors; ++i) {
        sums[i / vectors][i % vectors] = splat(input[i / vectors].start);
      }

#pragma GCC unroll 8
      for (int quad = 0; quad < group_quads; ++quad) {
        Ints codes[vectors];
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
          codes[v] = load_codes(block + v / parts * stride, quad, v % parts);
        }
#pragma GCC unroll 8
        for (int token = 0; token < Tokens; ++token) {
          const Ints levels = splat(read<int32_t>(input[token].levels + quad * quad_size));
#pragma GCC unroll 8
          for (int v = 0; v < vectors; ++v) {
            sums[token][v] = Dot<S>::add(sums[token][v], codes[v], levels);
          }
        }
      }

#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        const auto* scales = reinterpret_cast<const F16*>(block + v / parts * stride);
        const Floats row_scales = load(scales + v % parts * lanes);
#pragma GCC unroll 8
        for (int token = 0; token < Tokens; ++token) {
          totals[token][v] = multiply_add(to_floats(Dot<S>::finish(sums[token][v])),
                                          row_scales * input[token].scale, totals[token][v]);
        }
      }
    }
    store_tile<Panels, Tokens>(product, tile, totals);
  }
};

template <Scheme S>
constexpr SchemeKernels scheme_kernels = {quantise_strip<S>, walk_panels<IntegerTile<S>>};

}  // namespace

extern constinit const IntegerKernels integers = {
    .strip_tokens = strip_tokens,
    .symmetric8 = scheme_kernels<symmetric8>,
    .symmetric4 = scheme_kernels<symmetric4>,
};

}  // namespace sprat::cpu::SPRAT_ISA
