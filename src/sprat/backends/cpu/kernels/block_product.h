// The arithmetic of every quantised product. A block is summed exactly in integers, and blocks are
// added in order, so neither the shape of a tile nor the instruction set changes any bit.
#pragma once

#include "sprat/backends/cpu/kernels/integer_sums.h"

namespace sprat::cpu::SPRAT_ISA {

/// Calls `visit(token, vector)` for a whole tile, unrolled so that its sums can be registers.
template <int Tokens, int Vectors, class Visit>
[[gnu::always_inline]] inline void for_tile(Visit visit) {
#pragma GCC unroll 16
  for (int i = 0; i < Tokens * Vectors; ++i) visit(i % Tokens, i / Tokens);
}

/// Sums one run of one group for a tile. `input[token]` points at the block's first group.
template <Scheme S, int Tokens, int Vectors, class Block>
[[gnu::always_inline]] inline void sum_run(const Block& block,
                                           const InputGroup* const (&input)[Tokens], int group,
                                           int run, Ints (&sums)[Tokens][Vectors]) {
  constexpr int quads = run_quads(S);
  for_tile<Tokens, Vectors>([&](int token, int v) {
    sums[token][v] = byte_zero(S) != 0 ? splat(input[token][group].starts[run]) : Ints{};
  });
#pragma GCC unroll 8
  for (int i = 0; i < quads; ++i) {
    const int quad = run * quads + i;
    Ints codes[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) codes[v] = block.codes(group, quad, v);
#pragma GCC unroll 8
    for (int token = 0; token < Tokens; ++token) {
      const Ints levels = splat(read<int32_t>(input[token][group].levels + quad * quad_size));
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        sums[token][v] = add_quad<S>(sums[token][v], codes[v], levels);
      }
    }
  }
}

/// Adds one block of a tile's product to its totals, and calls `fetch` once for each group.
template <Scheme S, int Tokens, int Vectors, class Block, class Fetch>
[[gnu::always_inline]] inline void add_block(const Block& block,
                                             const InputGroup* const (&input)[Tokens],
                                             Floats (*totals)[Vectors], Fetch fetch) {
  constexpr int groups = block_size(S) / group_size;
  constexpr int runs = group_quads / run_quads(S);
  const auto add_scaled = [&](int token, int v, Ints sum, Floats row_scales) {
    totals[token][v] =
        multiply_add(to_floats(sum), row_scales * input[token]->scale, totals[token][v]);
  };

  Ints exact[Tokens][Vectors];
  for_tile<Tokens, Vectors>([&](int token, int v) { exact[token][v] = Ints{}; });
#pragma GCC unroll 1
  for (int group = 0; group < groups; ++group) {
    fetch(group);
#pragma GCC unroll 2
    for (int run = 0; run < runs; ++run) {
      Ints sums[Tokens][Vectors];
      sum_run<S>(block, input, group, run, sums);
      for_tile<Tokens, Vectors>([&](int token, int v) {
        if constexpr (S.part_size == 0) {
          exact[token][v] += sums_in_halves(S) ? add_halves(sums[token][v]) : sums[token][v];
        } else {
          const int part = S.part_size == 16 ? 2 * group + run : group;
          exact[token][v] += finish_run<S>(sums[token][v], block.run_scale(part, v));
        }
      });
    }
  }
  for_tile<Tokens, Vectors>(
      [&](int token, int v) { add_scaled(token, v, exact[token][v], block.scale(v)); });

  if constexpr (S.has_offsets) {
    for_tile<Tokens, Vectors>([&](int token, int v) {
      exact[token][v] = S.part_size == 0 ? splat(input[token]->sums) : Ints{};
    });
    for (int pair = 0; pair < parts_in_block(S) / 2; ++pair) {
      for_tile<Tokens, Vectors>([&](int token, int v) {
        exact[token][v] += dot_halves(block.part_offsets(pair, v), splat(input[token][pair].sums));
      });
    }
    for_tile<Tokens, Vectors>(
        [&](int token, int v) { add_scaled(token, v, exact[token][v], block.offset(v)); });
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
