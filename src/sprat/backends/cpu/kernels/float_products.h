// Products of f32, f16 and bf16 weights with float activations.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/kernels/outer_products.h"

namespace sprat::cpu::SPRAT_ISA {

/// The part of a product that is summed in registers: a few panels for a few tokens.
struct Tile {
  int64_t first_panel;
  int64_t panel_step;
  int64_t first_token;
};

template <int Panels, int Tokens>
void store_tile(const Product& product, const Tile& tile,
                const Floats (&sums)[Tokens][Panels * parts]) {
#pragma GCC unroll 16
  for (int token = 0; token < Tokens; ++token) {
    float* out = product.out + (tile.first_token + token) * product.out_stride;
#pragma GCC unroll 16
    for (int i = 0; i < Panels * parts; ++i) {
      const int64_t panel = tile.first_panel + i / parts * tile.panel_step;
      const int64_t row = panel * panel_rows + i % parts * lanes;
      store_some(out + row, sums[token][i], product.rows - row);
    }
  }
}

template <class Stored>
struct FloatTile {
  static constexpr int streams = 8 / parts;
  static constexpr int panels = lanes == 16 ? 2 : 1;
  static constexpr int tokens = lanes == 16 ? 8 : registers * 3 / 4 / parts;

  template <int Panels, int Tokens>
  [[gnu::noinline]] static void run(const Product& product, const Tile& tile) {
    const int64_t depth = product.columns;
    const int64_t stride = tile.panel_step * depth * panel_rows;
    const auto* weights =
        reinterpret_cast<const Stored*>(product.panels + tile.first_panel * product.panel_bytes);
    const float* x =
        static_cast<const float*>(product.input) + tile.first_token * product.input_stride;

    Floats sums[Tokens][Panels * parts] = {};
    add_outer_products(sums, x, product.input_stride, depth, [&](int64_t k, int v) {
      return load(weights + v / parts * stride + k * panel_rows + v % parts * lanes);
    });
    store_tile<Panels, Tokens>(product, tile, sums);
  }
};

/// Covers a product with `Kernel::run<Panels, Tokens>(product, tile)`.
///
/// One token is bound by memory, and a core fetches faster from several distant places than from
/// one, so its tile takes `Kernel::streams` panels that lie far apart. Many tokens are bound by
/// arithmetic, and take `Kernel::panels` for each `Kernel::tokens` of them.
template <class Kernel>
void walk_panels(const Product& product) {
  const int64_t panels = (product.rows + panel_rows - 1) / panel_rows;
  const int64_t together = product.tokens == 1 ? Kernel::streams : Kernel::panels;
  const int64_t step = (panels + together - 1) / together;
  for (int64_t first = 0; first < step; ++first) {
    const int64_t count = (panels - first + step - 1) / step;
    if (product.tokens == 1) {
      with_constant<Kernel::streams>(
          count, [&]<int Panels>() { Kernel::template run<Panels, 1>(product, {first, step, 0}); });
      continue;
    }
    with_constant<Kernel::panels>(count, [&]<int Panels>() {
      for (int64_t token = 0; token < product.tokens; token += Kernel::tokens) {
        with_constant<Kernel::tokens>(product.tokens - token, [&]<int Tokens>() {
          Kernel::template run<Panels, Tokens>(product, {first, step, token});
        });
      }
    });
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
