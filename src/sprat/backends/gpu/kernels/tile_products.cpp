// The weights are the first factor: each warp turns two panels into fragments in its registers, a
// group of columns at a time, and they never pass through shared memory. The tiles are activations,
// rounded to f16 beforehand. If that gives too few blocks, the columns are split among more.
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/backends/gpu/kernels/packing.h"
#include "sprat/backends/gpu/kernels/product_shares.h"
#include "sprat/backends/gpu/prelude/conveyor.h"

namespace sprat::gpu {
namespace {

constexpr int tile_shared_bytes = 64 << 10;
constexpr int block_warps = 8;
constexpr int warp_panels = 2;
constexpr int token_tiles = 2;
constexpr int block_tokens = token_tiles * tile_size;
constexpr int tile_groups = tile_size / group_size;

/// 64 columns of a slice of x.
struct Stage {
  Tile tiles[token_tiles];
};

struct TileCall : ProductCall {
  /// [slices, stages], with each row divided by its entry of `row_scales`. Rows past the end of a
  /// slice hold anything.
  Stage* rounded_x;
  float* row_scales;
  /// If there are several splits: for each product in turn, [splits, gated ? 2 : 1, x_rows, rows].
  float* partial_sums;
  int stages;
  int slices;
  int splits;

  constexpr int64_t partial_count(const Product& product) const {
    return int64_t{splits} * (gated() ? 2 : 1) * x_rows * product.rows;
  }
};

// A fragment's columns may stand for any of a group's, if the activations agree. So a lane takes
// the eight that it can read most easily, and each group of x is reordered to match: the lane's
// pair p is word `lane % 4` of chunk p.
struct RoundingKernel : KernelDefaults {
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static Chunk reordered(const Octet<float>& x, float factor, bool for_floats) {
    Chunk own;
    SPRAT_UNROLL
    for (int i = 0; i < 4; ++i) {
      own.words[i] = for_floats ? halves_of(x[i] * factor, x[i + 4] * factor)
                                : halves_of(x[2 * i] * factor, x[2 * i + 1] * factor);
    }
    if (for_floats) return own;
    // Transposes the words of four lanes, by exchanging neighbours and then pairs.
    SPRAT_UNROLL
    for (int bit = 1; bit <= 2; ++bit) {
      const bool is_upper = (lane_index() & bit) != 0;
      SPRAT_UNROLL
      for (int i = 0; i < 4; ++i) {
        if ((i & bit) != 0) continue;
        const uint32_t got =
            shuffle(is_upper ? own.words[i] : own.words[i + bit], lane_index() ^ bit);
        own.words[i] = is_upper ? got : own.words[i];
        own.words[i + bit] = is_upper ? own.words[i + bit] : got;
      }
    }
    return own;
  }

  SPRAT_DEVICE static void run(const TileCall& call, Shared& shared) {
    constexpr int batch = 4;
    constexpr int stride = threads * octet_size;
    const int width = call.stages * tile_size;
    const int slice_rows = lesser(block_tokens, call.x_rows);
    const int token = block_index() % slice_rows;
    const Slice slice = slice_at<block_tokens>(call, block_index() / slice_rows);
    if (token >= slice.count) return;
    const float* x = call.x + slice.row(token) * call.columns;
    const auto for_each_octet = [&](auto visit) {
      for (int first = 0; first < width; first += batch * stride) {
        const int own = first + thread_index() * octet_size;
        Octet<float> octets[batch];
        SPRAT_UNROLL
        for (int i = 0; i < batch; ++i)
          octets[i] = load_octet(x + own + i * stride, call.columns - own - i * stride);
        SPRAT_UNROLL
        for (int i = 0; i < batch; ++i) {
          if (own - lane_index() * octet_size + i * stride < width)
            visit(own + i * stride, octets[i]);
        }
      }
    };

    float largest = 0x1p-100F;
    for_each_octet([&](int, const Octet<float>& octet) {
      SPRAT_UNROLL
      for (int i = 0; i < octet_size; ++i) largest = fmaxf(largest, fabsf(octet[i]));
    });
    // A power of two, which brings the largest to between 2^14 and 2^15.
    const float scale = float_of_bits(bits_of(block_max(largest, shared)) & 0x7F800000) * 0x1p-14F;
    if (thread_index() == 0) call.row_scales[slice.row(token)] = scale;
    const float factor = 1 / scale;
    Stage* stages = call.rounded_x + int64_t{block_index() / slice_rows} * call.stages;
    for_each_octet([&](int column, const Octet<float>& octet) {
      const Chunk chunk = reordered(octet, factor, call.format.scheme < 0);
      if (column >= width) return;
      stages[column / tile_size].tiles[token / tile_size].at(
          token % tile_size, column / octet_size % tile_chunks) = chunk;
    });
  }
};

/// A lane's share of a group of one quantised panel: two rows, and two quads of each.
template <class P>
struct QuantisedGroup {
  static constexpr int bytes = P::block_bytes / P::block_groups;

  Loaded<2 * quad_size> low;
  /// The high plane; or, for codes of 8 bits, the second quad.
  Loaded<2 * quad_size> other;
  PartScales<P, 2> scales;

  SPRAT_DEVICE void load(const TileCall& call, const uint8_t* panel, int group) {
    group = lesser(group, call.columns / group_size - 1);  // x is zero past its end
    const int quad = lane_column();
    const uint8_t* lines = P::lines_of(panel, group, 2 * lane_row());
    low = low.from(lines + P::low_line(quad) * line_bytes);
    if (P::bits == 8 || P::high_bits != 0)
      other = other.from(lines + P::high_line(quad + 1) * line_bytes);
    scales = scales.from(panel, group, quad * P::group_parts / group_quads, 2 * lane_row());
  }

  // Under the byte 0x64, an unsigned byte b is the f16 1024 + b.
  template <bool Signed>
  SPRAT_DEVICE static uint32_t widened(uint32_t codes, int pair, int excess = 0) {
    const uint32_t lifted =
        pick_bytes(Signed ? codes ^ 0x80 * each_byte : codes, 0x64, 0x4140 + 0x202 * pair);
    return subtract_halves(lifted, 0x00010001 * (0x6400 + (Signed ? 128 : excess)));
  }

  SPRAT_DEVICE static uint32_t times(uint32_t a, uint32_t b) {
    return multiply_add_halves(a, b, 0);
  }

  // PartScales::scale() and offset() of both rows at once.
  SPRAT_DEVICE uint32_t both_scales(const WeightFormat& format) const {
    if (P::scale_bytes == 1) return halves_of(scales.scale(0, format), scales.scale(1, format));
    const uint32_t unit = halves_of(format.unit, format.unit);
    if (!P::has_parts) return times(scales.scales.word(0), unit);
    const uint32_t parts = scales.part_scales.word(0) & (P::narrow_parts ? 0x0F0F : 0xFFFF);
    return times(scales.scales.word(0), times(widened<true>(parts, 0), unit));
  }

  SPRAT_DEVICE uint32_t both_offsets() const {
    if (!P::has_offsets || !P::has_parts) return P::has_offsets ? scales.offsets.word(0) : 0;
    const uint32_t parts =
        P::narrow_parts ? scales.part_scales.word(0) >> 4 & 0x0F0F : scales.part_offsets.word(0);
    return times(scales.offsets.word(0), widened<false>(parts, 0));
  }

  SPRAT_DEVICE void widen(const TileCall& call, Fragment (&fragments)[2]) const {
    constexpr bool is_signed = P::has_table || P::bits == 8;
    const uint32_t two_scales = both_scales(call.format);
    const uint32_t two_offsets = both_offsets();
    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const uint32_t scale = pick_bytes(two_scales, 0, row == 0 ? 0x1010 : 0x3232);
      const uint32_t offset = pick_bytes(two_offsets, 0, row == 0 ? 0x1010 : 0x3232);
      SPRAT_UNROLL
      for (int step = 0; step < 2; ++step) {
        const uint32_t levels =
            P::levels(P::bits == 8 && step == 1 ? other.word(row) : low.word(row),
                      P::high_bits != 0 ? other.word(row) : 0, lane_column() + step, call.format);
        SPRAT_UNROLL
        for (int run = 0; run < 2; ++run) {
          fragments[step].pairs[run][row] =
              multiply_add_halves(widened<is_signed>(levels, run, P::excess), scale, offset);
        }
      }
    }
  }
};

/// The same of a 16-bit float panel: two rows of every fourth column.
template <class T>
struct FloatGroup {
  static constexpr int bytes = group_size * panel_rows * sizeof(T);

  uint32_t columns[octet_size];

  SPRAT_DEVICE void load(const TileCall& call, const uint8_t* panel, int group) {
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      const int column = group * group_size + 4 * i + lane_index() % 4;
      const auto* words = reinterpret_cast<const uint32_t*>(panel) + column * (panel_rows / 2);
      columns[i] = column < call.columns ? words[lane_row()] : 0;
    }
  }

  SPRAT_DEVICE void widen(const TileCall&, Fragment (&fragments)[2]) const {
    SPRAT_UNROLL
    for (int i = 0; i < 8; ++i) {
      uint32_t pair =
          pick_bytes(columns[i / 2 * 2], columns[i / 2 * 2 + 1], i % 2 == 0 ? 0x5410 : 0x7632);
      if (!is_half<T>)
        pair = halves_of(float_of_bits(pair << 16), float_of_bits(pair & 0xFFFF0000));
      fragments[i / 4].pairs[i / 2 % 2][i % 2] = pair;
    }
  }
};

using WarpSums = Sums[warp_panels][token_tiles];

/// The sums for one tile of tokens, on their way from the warps' registers to rows of the result.
struct StagedSums {
  static constexpr int width = block_warps * warp_panels * panel_rows;

  alignas(Chunk) float values[tile_size][width];

  /// Runs of eight are exchanged, so that a warp's stores meet every bank.
  SPRAT_DEVICE float* at(int token, int column) {
    return &values[token][column ^ (token / 2 % 4 * 8)];
  }

  SPRAT_DEVICE void put(const Sums& sums, int slot) {
    SPRAT_UNROLL
    for (int i = 0; i < 2 * tile_chunks; ++i) {
      float* target = at(i / 2 * 8 + lane_column() + i % 2, slot * panel_rows + 2 * lane_row());
      target[0] = sums.values[i / 2][0][i % 2];
      target[1] = sums.values[i / 2][1][i % 2];
    }
  }

  /// Each thread takes four rows of the matrix. `partial` is null unless the columns are split.
  SPRAT_DEVICE void write(const TileCall& call, const Slice& slice, const Unit& unit,
                          int first_token, float* partial) {
    const Product& product = unit.product;
    const bool pairs = unit.gated && partial == nullptr;
    const int takers = width / (pairs ? 8 : 4);
    const int slot = thread_index() % takers / 4 * (pairs ? 2 : 1);
    const int column = slot * panel_rows + thread_index() % 4 * 4;
    const int row = unit.row_of(slot) + column % panel_rows;
    float* matrix = product.result;
    if (partial != nullptr)
      matrix = partial + (unit.gated ? slot % 2 * int64_t{call.x_rows} * product.rows : 0);

    const int count = lesser(tile_size, slice.count - first_token);
    for (int token = thread_index() / takers; token < count;
         token += block_warps * warp_lanes / takers) {
      Chunk four = *reinterpret_cast<const Chunk*>(at(token, column));
      const Chunk ups =
          *reinterpret_cast<const Chunk*>(at(token, column + (pairs ? panel_rows : 0)));
      const float scale = call.row_scales[slice.row(first_token + token)];
      SPRAT_UNROLL
      for (int i = 0; i < 4; ++i) {
        float value = scale * float_of_bits(four.words[i]);
        if (partial == nullptr && unit.holds(row + i)) {
          value = finished(product, call.activation, row + i, value,
                           scale * float_of_bits(ups.words[i]));
        }
        four.words[i] = bits_of(value);
      }
      float* target = matrix + slice.row(first_token + token) * product.rows + row - unit.first_row;
      if (unit.holds(row) && unit.holds(row + 3) && is_aligned(target)) {
        *reinterpret_cast<Chunk*>(target) = four;
        continue;
      }
      SPRAT_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (unit.holds(row + i)) target[i] = float_of_bits(four.words[i]);
      }
    }
  }
};

SPRAT_DEVICE float* partial_sums_of(const TileCall& call, const Product& product) {
  float* sums = call.partial_sums;
  for (const Product* other = call.products; other != &product; ++other)
    sums += call.partial_count(*other);
  return sums;
}

template <class Group>
struct TileKernel : KernelDefaults {
  static constexpr int threads = block_warps * warp_lanes;
  /// The weights of so many stages are brought into the cache at a time, as far ahead again.
  static constexpr int fetch_stages = 4;
  union Shared {
    Conveyor<Stage, threads> conveyor;
    StagedSums sums;
  };
  static_assert(sizeof(Shared) == tile_shared_bytes);

  SPRAT_DEVICE static void add_products(const TileCall& call, Shared& shared, const Stage* x,
                                        const Unit& unit, int first, int end, WarpSums& sums) {
    const int warp = uniform_warp_index();
    const uint8_t* panels[warp_panels];
    Group weights[tile_groups][warp_panels];
    SPRAT_UNROLL
    for (int p = 0; p < warp_panels; ++p) {
      panels[p] = unit.panel(warp * warp_panels + p);
      SPRAT_UNROLL
      for (int g = 0; g < tile_groups; ++g)
        weights[g][p].load(call, panels[p], first * tile_groups + g);
    }
    const auto fetch = [&](int stage) {
      constexpr int bytes = fetch_stages * tile_groups * Group::bytes;
      const int start = stage / fetch_stages * bytes;
      const int count = lesser(bytes, static_cast<int>(call.format.panel_bytes) - start);
      SPRAT_UNROLL
      for (const uint8_t* panel : panels) {
        if (stage < end) prefetch(panel + start, count);
      }
    };
    auto& conveyor = shared.conveyor;
    const auto send = [&](int stage) {
      conveyor.send(stage - first, stage < end ? x + stage : nullptr);
    };

    conveyor.open();
    send(first);
    send(first + 1);
    fetch(first);
    fetch(first + fetch_stages);
    SPRAT_KEEP_LOOP
    for (int stage = first; stage < end; ++stage) {
      // While one group's products are made, the next is widened and the one after is loaded.
      Fragment fragments[tile_groups][warp_panels][2];
      const Stage* tiles = nullptr;
      SPRAT_UNROLL
      for (int g = 0; g < tile_groups; ++g) {
        SPRAT_UNROLL
        for (int p = 0; p < warp_panels; ++p) {
          weights[g][p].widen(call, fragments[g][p]);
          weights[g][p].load(call, panels[p], (stage + 1) * tile_groups + g);
        }
        if (g == 0) tiles = &conveyor.receive(stage - first);
        begin_multiplies();
        SPRAT_UNROLL
        for (int i = 0; i < 2 * warp_panels * token_tiles; ++i) {
          const int step = i / (warp_panels * token_tiles);
          const int p = i / token_tiles % warp_panels;
          multiply<Half, Depth::along_rows>(sums[p][i % token_tiles], fragments[g][p][step],
                                            tiles->tiles[i % token_tiles], 2 * g + step);
        }
        commit_multiplies();
        if (g == 0 && stage % fetch_stages == 0) fetch(stage + 2 * fetch_stages);
        if (g == 1) send(stage + 2);
        await_multiplies<1>();
        if (g == 0 && stage > first) conveyor.release(stage - 1 - first);
      }
    }
    await_multiplies<0>();
    SPRAT_UNROLL
    for (int i = 0; i < warp_panels * token_tiles; ++i)
      settle(sums[i / token_tiles][i % token_tiles]);
    conveyor.close();
  }

  SPRAT_DEVICE static void run(const TileCall& call, Shared& shared) {
    const Slice slice = slice_at<block_tokens>(call, block_index() % call.slices);
    if (slice.count == 0) return;
    const int split = block_index() / call.slices % call.splits;
    const Unit unit = Unit::at(call, block_index() / call.slices / call.splits,
                               block_warps * warp_panels, slice.matrix);
    WarpSums sums = {};
    add_products(call, shared, call.rounded_x + int64_t{block_index() % call.slices} * call.stages,
                 unit, call.stages * split / call.splits, call.stages * (split + 1) / call.splits,
                 sums);

    float* partial = nullptr;
    if (call.splits > 1) {
      partial = partial_sums_of(call, unit.product) +
                call.partial_count(unit.product) / call.splits * split;
    }
    SPRAT_KEEP_LOOP
    for (int tile = 0; tile * tile_size < slice.count; ++tile) {
      barrier();
      SPRAT_UNROLL
      for (int i = 0; i < warp_panels * token_tiles; ++i) {
        if (i % token_tiles != tile) continue;
        shared.sums.put(sums[i / token_tiles][i % token_tiles],
                        warp_index() * warp_panels + i / token_tiles);
      }
      barrier();
      shared.sums.write(call, slice, unit, tile * tile_size, partial);
    }
  }
};

struct JoiningKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const TileCall& call, Shared&) {
    for (int i = 0; i < call.product_count; ++i) {
      const Product& product = call.products[i];
      const float* sums = partial_sums_of(call, product);
      // A product is split only if it is small.
      const int count = call.x_rows * product.rows;
      const int apart = call.gated() ? 2 * count : count;
      for (int at = block_index() * threads + thread_index(); at < count;
           at += block_count() * threads) {
        float sum = 0;
        float up_sum = 0;
        for (int split = 0; split < call.splits; ++split) {
          sum += sums[split * apart + at];
          if (call.gated()) up_sum += sums[split * apart + count + at];
        }
        product.result[at] = finished(product, call.activation, at % product.rows, sum, up_sum);
      }
    }
  }
};

struct TilePlan {
  TileCall call;
  int64_t blocks;
  /// Where the parts of the scratch end.
  int64_t rounded_end;
  int64_t scales_end;
  int64_t partial_end;
};

TilePlan plan_tiles(const Card& card, const ProductCall& products) {
  constexpr int least_stages = 4;
  TileCall call = {products};
  call.stages = static_cast<int>(blocks_for(call.columns, tile_size));
  call.slices = slice_count<block_tokens>(call);
  const int64_t blocks = int64_t{cut_into_units(call, block_warps * warp_panels)} * call.slices;
  const int spare =
      call.matrices > 1 ? 1 : static_cast<int>(card.multiprocessors / greater<int64_t>(blocks, 1));
  call.splits = greater(1, lesser(spare, call.stages / least_stages));

  TilePlan plan = {call, blocks * call.splits};
  plan.rounded_end = int64_t{call.slices} * call.stages * sizeof(Stage);
  plan.partial_end = plan.scales_end =
      plan.rounded_end + blocks_for(call.x_rows, 4) * sizeof(Chunk);
  for (int i = 0; i < call.product_count && call.splits > 1; ++i) {
    plan.partial_end += call.partial_count(call.products[i]) * sizeof(float);
  }
  return plan;
}

}  // namespace

int tile_product_bytes() { return tile_shared_bytes; }

int64_t tile_scratch_bytes(const Card& card, ProductCall call) {
  return plan_tiles(card, call).partial_end;
}

void multiply_by_tiles(const Queue& queue, ProductCall products, void* scratch) {
  TilePlan plan = plan_tiles(*queue.card, products);
  TileCall& call = plan.call;
  call.rounded_x = static_cast<Stage*>(scratch);
  call.row_scales = static_cast<float*>(scratch) + plan.rounded_end / sizeof(float);
  call.partial_sums = static_cast<float*>(scratch) + plan.scales_end / sizeof(float);

  launch<RoundingKernel>(queue, int64_t{call.slices} * lesser(block_tokens, call.x_rows), call);
  const auto multiply_groups = [&]<class Group>(Group) {
    launch<TileKernel<Group>>(queue, plan.blocks, call);
  };
  if (call.format.scheme >= 0) {
    with_packing(call.format.scheme, [&]<class P>(P) { multiply_groups(QuantisedGroup<P>()); });
  } else if (call.format.element == Element::f16) {
    multiply_groups(FloatGroup<Half>());
  } else {
    multiply_groups(FloatGroup<BFloat>());
  }
  if (call.splits > 1) {
    launch<JoiningKernel>(
        queue, lesser<int64_t>(plan.blocks * call.x_rows, 8 * queue.card->multiprocessors), call);
  }
}

}  // namespace sprat::gpu
