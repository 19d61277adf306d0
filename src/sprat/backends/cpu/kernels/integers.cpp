// Products of quantised weights with 8-bit activations: the order in which memory is visited.
#include <utility>

#include "sprat/backends/cpu/kernels/block_product.h"
#include "sprat/backends/cpu/kernels/quantise.h"
#include "sprat/backends/cpu/kernels/weight_blocks.h"

namespace sprat::cpu::SPRAT_ISA {
namespace {

// The shapes of tiles, whose sums take half of the registers. With 16 lanes there is room for
// several panels and several tokens at once.
constexpr bool roomy = lanes == 16;
constexpr int tile_tokens = roomy ? 4 : registers / 2 / parts;
constexpr int tile_panels = roomy ? 4 : 1;
// With VNNI the products leave ports free for decoding, and a tile of more tokens and fewer panels
// beats decoded chunks. It lacks the registers for parts that have offsets.
constexpr bool roomy_vnni = roomy && SPRAT_DOT_QUADS;
constexpr int long_tile_tokens = roomy_vnni ? 2 * tile_tokens : tile_tokens;
constexpr bool takes_long_tiles(Scheme scheme) {
  return roomy_vnni && !(scheme.part_size != 0 && scheme.has_offsets);
}
constexpr int panels_for(int tokens) {
  return !roomy ? tile_tokens / tokens : tokens > tile_tokens ? tile_panels / 2 : tile_panels;
}

// How far ahead to prefetch. For one token, Skylake needs a little to keep its streams busy, Zen 4
// and 5 need more, and Zen 3 is slowed by any.
constexpr int prefetch_distance(int tokens) {
  return roomy_vnni ? 2048 : roomy ? 512 : tokens == 1 ? 0 : 2048;
}

// So many groups of a tile's panels, decoded, take under half of a first-level cache.
constexpr int chunk_groups = roomy ? 8 : 24;
// Up to so many tokens, decoding the weights for each tile is cheaper than storing them decoded.
constexpr int most_direct_tokens = 16;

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
      for (size_t i = 0; i < sizeof table; ++i) table[i] = product.levels[i % 16] + byte_zero(S);
      block.table = read<Ints>(table);
    }
    return block;
  }

  void store(int64_t tile, int64_t first_token, int64_t tokens,
             const Floats (*totals)[Panels * parts]) const {
    for (int64_t token = 0; token < tokens; ++token) {
      for (int v = 0; v < Panels * parts; ++v) {
        const int64_t row = (tile + v / parts * tiles) * panel_rows + v % parts * lanes;
        if (row >= product.rows) break;
        store_some(product.out + (first_token + token) * product.out_stride + row,
                   totals[token][v] * product.unit, product.rows - row);
      }
    }
  }

  const Product& product;
  const int64_t panels = (product.rows + panel_rows - 1) / panel_rows;
  const int64_t tiles = (panels + Panels - 1) / Panels;
};

// Asks for one group's share of the bytes of the block at `block_start` in each panel.
template <Scheme S, int Panels>
[[gnu::always_inline]] inline void prefetch_group(const std::byte* const (&panels)[Panels],
                                                  int64_t block_start, int group) {
  constexpr int groups = block_size(S) / group_size;
  constexpr int lines = (block_layout(S).bytes + groups * line_bytes - 1) / (groups * line_bytes);
#pragma GCC unroll 16
  for (int line = 0; line < lines; ++line) {
#pragma GCC unroll 4
    for (const std::byte* panel : panels) {
      prefetch(panel + block_start + (group * lines + line) * line_bytes);
    }
  }
}

// The inputs of a tile's tokens, of which those past the end repeat the last.
template <int Tokens>
struct TileInput {
  TileInput(const Product& product, int64_t first_token, int64_t first_group) {
#pragma GCC unroll 8
    for (int i = 0; i < Tokens; ++i) {
      const int64_t token = smaller(first_token + i, product.tokens - 1);
      groups[i] = static_cast<const InputGroup*>(product.input) +
                  token * (product.input_stride / group_size) + first_group;
    }
  }

  void skip(int count) {
#pragma GCC unroll 8
    for (const InputGroup*& group : groups) group += count;
  }

  const InputGroup* groups[Tokens];
};

// A few tokens are bound by memory, and decode the weights as they arrive.
template <Scheme S, int Tokens>
void multiply_few(const Product& product) {
  constexpr int vectors = panels_for(Tokens) * parts;
  const Tiling<panels_for(Tokens)> tiling(product);
  for (int64_t tile = 0; tile < tiling.tiles; ++tile) {
    for (int64_t first = 0; first < product.tokens; first += Tokens) {
      auto block = tiling.template first_block<S>(tile);
      TileInput<Tokens> input(product, first, 0);
      Floats totals[Tokens][vectors];
      for_tile<Tokens, vectors>([&](int token, int v) { totals[token][v] = Floats{}; });
      for (; block.position < product.panel_bytes; block.position += block.layout.bytes) {
        add_block<S>(block, input.groups, totals, [&](int group) {
          constexpr int distance = prefetch_distance(Tokens);
          if (distance > 0 && first == 0)
            prefetch_group<S>(block.panels, block.position + distance, group);
        });
        input.skip(block_size(S) / group_size);
      }
      tiling.store(tile, first, smaller(Tokens, product.tokens - first), totals);
    }
  }
}

// A few decoded blocks of a tile's panels, and the packed bytes that come after them.
template <Scheme S>
struct Chunk {
  static constexpr int vectors = tile_panels * parts;
  static constexpr int block_groups = block_size(S) / group_size;
  static constexpr int capacity = chunk_groups / block_groups;

  void fill(int64_t blocks_wanted) {
    count = blocks_wanted;
    auto packed = next;  // a copy that the writes cannot alias
    for (int64_t i = 0; i < blocks_wanted; ++i, packed.position += packed.layout.bytes) {
      blocks[i].fill(packed);
    }
    next.position = packed.position;
  }

  // Adds the product with a tile's tokens. The first tile also asks for the next chunk.
  [[gnu::noinline]] void multiply(const Product& product, int64_t first_token, int64_t first_group,
                                  Floats (*totals)[vectors]) const {
    TileInput<tile_tokens> input(product, first_token, first_group);
    for (int64_t i = 0; i < count; ++i, input.skip(block_groups)) {
      add_block<S>(blocks[i], input.groups, totals, [&](int group) {
        if (first_token == 0)
          prefetch_group<S>(next.panels, next.position + i * next.layout.bytes, group);
      });
    }
  }

  PackedBlock<S, tile_panels> next;
  int64_t count;
  SpreadBlock<S, vectors> blocks[capacity];
};

// Many tokens are bound by arithmetic, so a chunk of the weights is decoded once for all of them.
template <Scheme S>
void multiply_many(const Product& product) {
  const int64_t groups = product.columns / group_size;
  const Tiling<tile_panels> tiling(product);
  Chunk<S> chunk;
  Floats totals[max_product_tokens + tile_tokens][Chunk<S>::vectors];

  for (int64_t tile = 0; tile < tiling.tiles; ++tile) {
    __builtin_memset(totals, 0, (product.tokens + tile_tokens) * sizeof *totals);
    chunk.next = tiling.first_block<S>(tile);
    for (int64_t group = 0; group < groups; group += chunk.count * chunk.block_groups) {
      chunk.fill(smaller((groups - group) / chunk.block_groups, chunk.capacity));
      for (int64_t token = 0; token < product.tokens; token += tile_tokens) {
        chunk.multiply(product, token, group, totals + token);
      }
    }
    tiling.store(tile, 0, product.tokens, totals);
  }
}

template <Scheme S>
void multiply(const Product& product) {
  if (product.tokens == 1) return multiply_few<S, 1>(product);
  if constexpr (!roomy) {
    if (product.tokens == 2) return multiply_few<S, 2>(product);
  }
  if constexpr (takes_long_tiles(S)) {
    const bool fills_them = (product.tokens - 1) % long_tile_tokens >= tile_tokens;
    if (fills_them || product.tokens > 4 * long_tile_tokens) {
      return multiply_few<S, long_tile_tokens>(product);
    }
  } else if constexpr (S.bits < 8 || roomy) {
    // Bytes need no decoding, but wide tiles still gain from a copy in the nearest cache.
    if (product.tokens > most_direct_tokens) return multiply_many<S>(product);
  }
  multiply_few<S, tile_tokens>(product);
}

template <size_t... Index>
consteval IntegerKernels all_kernels(std::index_sequence<Index...>) {
  return {long_tile_tokens, tile_panels, quantise, {multiply<schemes::all[Index]>...}};
}

}  // namespace

extern constinit const IntegerKernels integers =
    all_kernels(std::make_index_sequence<schemes::count>());

}  // namespace sprat::cpu::SPRAT_ISA
