// Products of f32, f16 and bf16 weights with float activations.
#pragma once

#include "sprat/backends/cpu/kernels/outer_products.h"
#include "sprat/backends/cpu/kernels/panel_walk.h"

namespace sprat::cpu::SPRAT_ISA {

template <class Stored>
struct FloatTile {
  static constexpr int streams = 8 / parts;
  static constexpr int panels = registers == 32 ? 2 : 1;
  static constexpr int tokens = registers == 32 ? 8 : 12 / parts;

  template <int Panels, int Tokens>
  [[gnu::noinline]] static void run(const Product& product, const Tile& tile) {
    const int64_t depth = product.columns;
    const int64_t stride = tile.panel_step * depth * panel_rows;
    const auto* weights =
        reinterpret_cast<const Stored*>(product.panels + tile.first_panel * product.panel_bytes);
    const float* x = static_cast<const float*>(product.input) + tile.first_token * depth;

    Floats sums[Tokens][Panels * parts] = {};
    add_outer_products(sums, x, depth, depth, [&](int64_t k, int v) {
      return load(weights + v / parts * stride + k * panel_rows + v % parts * lanes);
    });
    store_tile<Panels, Tokens>(product, tile, sums);
  }
};

}  // namespace sprat::cpu::SPRAT_ISA
