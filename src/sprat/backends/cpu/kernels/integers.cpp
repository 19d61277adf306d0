// Products of quantised weights with 8-bit activations: the order in which memory is visited.
#include <utility>

#include "sprat/backends/cpu/kernels/block_product.h"
#include "sprat/backends/cpu/kernels/quantise.h"
#include "sprat/backends/cpu/kernels/weight_blocks.h"

namespace sprat::cpu::SPRAT_ISA {
namespace {

constexpr int streams = parts > 2 ? 1 : 4;
// For one token. Intel's server cores need it to keep their streams busy; Zen 3 is slowed by it.
constexpr int prefetch_distance = registers == 32 ? 512 : 0;
constexpr int tile_panels = registers == 32 ? 4 : 1;
constexpr int tile_tokens = parts > 2 ? 2 : 4;
// So many groups of a tile's panels, decoded, take a third of a first-level cache.
constexpr int chunk_groups = tile_panels == 1 ? 16 : 8;

// A core fetches faster from several distant places than from one, so the panels of a tile lie far
// apart: tile i has panels i, i + tiles and so on. Those past the end repeat the last.
template <int Panels>
struct Tiling {
  explicit Tiling(const Product& of) : product(of) {}

  template <Scheme S>
  PackedBlock<S, Panels> first_block(int64_t tile) const {
    PackedBlock<S, Panels> block = {};
    for (int i = 0; i < Panels; ++i) {
      block.panels[i] =
          product.panels + smaller(tile + i * tiles, panels - 1) * product.panel_bytes;
    }
    if constexpr (S.has_table) {
      uint8_t table[sizeof(Ints)];
      for (size_t i = 0; i < sizeof table; ++i) table[i] = product.levels[i % 16] + S.zero;
      block.table = read<Ints>(table);
    }
    return block;
  }

  void store(int64_t tile, int64_t tokens, const Floats (*totals)[Panels * parts]) const {
    for (int64_t token = 0; token < tokens; ++token) {
      for (int v = 0; v < Panels * parts; ++v) {
        const int64_t row = (tile + v / parts * tiles) * panel_rows + v % parts * lanes;
        if (row >= product.rows) break;
        store_some(product.out + token * product.out_stride + row, totals[token][v] * product.unit,
                   product.rows - row);
      }
    }
  }

  const Product& product;
  const int64_t panels = (product.rows + panel_rows - 1) / panel_rows;
  const int64_t tiles = (panels + Panels - 1) / Panels;
};

// One token is bound by memory, and decodes the weights as they arrive.
template <Scheme S>
void multiply_one(const Product& product) {
  const Tiling<streams> tiling(product);
  for (int64_t tile = 0; tile < tiling.tiles; ++tile) {
    auto block = tiling.first_block<S>(tile);
    const InputGroup* input[] = {static_cast<const InputGroup*>(product.input)};
    Floats totals[1][streams * parts];
    for (Floats& total : totals[0]) total = Floats{};
    for (; block.position < product.panel_bytes; block.position += block.layout.bytes) {
      for (int line = 0; prefetch_distance > 0 && line < block.layout.bytes; line += line_bytes) {
        for (const std::byte* panel : block.panels) {
          __builtin_prefetch(panel + block.position + prefetch_distance + line);
        }
      }
      add_block<S>(block, input, totals);
      input[0] += block_size(S) / group_size;
    }
    tiling.store(tile, 1, totals);
  }
}

// Adds the product of some decoded blocks with a tile's tokens, of which those past the end repeat
// the last.
template <Scheme S, int Vectors>
[[gnu::noinline]] void add_chunk(const SpreadBlock<S, Vectors>* blocks, int64_t count,
                                 const InputGroup* first, int64_t stride, int64_t tokens,
                                 Floats (*totals)[Vectors]) {
  const InputGroup* input[tile_tokens];
#pragma GCC unroll 4
  for (int i = 0; i < tile_tokens; ++i) input[i] = first + smaller(i, tokens - 1) * stride;
  for (int64_t block = 0; block < count; ++block) {
    add_block<S>(blocks[block], input, totals);
#pragma GCC unroll 4
    for (const InputGroup*& groups : input) groups += block_size(S) / group_size;
  }
}

// Many tokens are bound by arithmetic. A chunk of the weights is decoded once for all of them, and
// the next is fetched meanwhile.
template <Scheme S>
void multiply_many(const Product& product) {
  constexpr int vectors = tile_panels * parts;
  constexpr int block_groups = block_size(S) / group_size;
  const int64_t groups = product.columns / group_size;
  const int64_t steps = (product.tokens + tile_tokens - 1) / tile_tokens;
  const Tiling<tile_panels> tiling(product);
  SpreadBlock<S, vectors> chunk[chunk_groups / block_groups];
  Floats totals[max_product_tokens][vectors];

  for (int64_t tile = 0; tile < tiling.tiles; ++tile) {
    __builtin_memset(totals, 0, steps * tile_tokens * sizeof *totals);
    auto packed = tiling.first_block<S>(tile);
    for (int64_t group = 0; group < groups; group += chunk_groups) {
      const int64_t blocks = smaller(chunk_groups, groups - group) / block_groups;
      for (int64_t i = 0; i < blocks; ++i, packed.position += packed.layout.bytes) {
        chunk[i].fill(packed);
      }
      for (int64_t step = 0; step < steps; ++step) {
        constexpr int64_t chunk_bytes = chunk_groups / block_groups * block_layout(S).bytes;
        for (int64_t ahead = step * line_bytes; ahead < chunk_bytes; ahead += steps * line_bytes) {
          for (const std::byte* panel : packed.panels)
            __builtin_prefetch(panel + packed.position + ahead, 0, 2);
        }
        const int64_t token = step * tile_tokens;
        add_chunk(chunk, blocks,
                  static_cast<const InputGroup*>(product.input) + token * groups + group, groups,
                  product.tokens - token, totals + token);
      }
    }
    tiling.store(tile, product.tokens, totals);
  }
}

template <Scheme S>
void multiply(const Product& product) {
  product.tokens == 1 ? multiply_one<S>(product) : multiply_many<S>(product);
}

template <size_t... Index>
consteval IntegerKernels all_kernels(std::index_sequence<Index...>) {
  return {tile_tokens, tile_panels, quantise, {multiply<schemes::all[Index]>...}};
}

}  // namespace

extern constinit const IntegerKernels integers =
    all_kernels(std::make_index_sequence<schemes::count>());

}  // namespace sprat::cpu::SPRAT_ISA
