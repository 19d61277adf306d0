// Each warp walks a stretch of one panel in steps. In a step, a lane has four rows and an eighth of
// the columns. The stretches depend only on the weights, so a row's bits do not depend on its
// mates.
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/backends/gpu/kernels/packing.h"
#include "sprat/backends/gpu/kernels/product_shares.h"

namespace sprat::gpu {
namespace {

constexpr int lane_rows = 4;
constexpr int row_lanes = panel_rows / lane_rows;
constexpr int step_pieces = warp_lanes / row_lanes;
constexpr int dot_warps = 8;
/// How far ahead of a warp its weights are fetched into the cache.
constexpr int lead_steps = 3;
/// So many on each multiprocessor keep the memory busy.
constexpr int busy_warps = 12;

struct DotCall : ProductCall {
  int slices;
  /// How many warps share a panel.
  int stretches;
};

/// A group of activations as signed bytes.
struct RoundedGroup {
  uint32_t quads[group_quads];
  float scale;

  /// Four lanes each bring eight values, and all get the group. `values` is left with what was
  /// lost.
  SPRAT_DEVICE static RoundedGroup of(float (&values)[octet_size]) {
    uint32_t largest = 0;  // compared as integers, so that a NaN wins
    SPRAT_UNROLL
    for (const float value : values) largest = greater(largest, bits_of(value) & 0x7FFFFFFF);
    largest =
        warp_reduce<1, row_lanes>(largest, [](uint32_t a, uint32_t b) { return greater(a, b); });
    RoundedGroup group;
    group.scale = float_of_bits(largest) * (1.0F / 127);
    const float inverse = group.scale > 1e-36F ? reciprocal(group.scale) : 0;

    constexpr float rounder = 0x1.8p23F;  // a sum with this has its integer in its lowest byte
    uint32_t levels[octet_size];
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      const float level = fmaf(values[i], inverse, rounder);
      levels[i] = bits_of(level);
      values[i] = fmaf(rounder - level, group.scale, values[i]);
    }
    SPRAT_UNROLL
    for (int quad = 0; quad < group_quads; ++quad) {
      const uint32_t* own = levels + quad % 2 * quad_size;
      const uint32_t packed =
          pick_bytes(pick_bytes(own[0], own[1], 0x40), pick_bytes(own[2], own[3], 0x40), 0x5410);
      group.quads[quad] = shuffle(packed, lane_index() / row_lanes * row_lanes + quad / 2);
    }
    return group;
  }
};

/// A lane's share of a step of quantised weights: one group.
template <class P>
struct IntegerStep {
  static constexpr int columns = step_pieces * group_size;
  static constexpr int bytes = step_pieces / P::block_groups * P::block_bytes;
  /// Whether it needs more registers than the others.
  static constexpr bool is_heavy = P::bits == 8 || (P::group_parts == 2 && P::has_offsets);

  Loaded<lane_rows * quad_size> lines[P::bits];
  PartScales<P, lane_rows> parts[P::group_parts];

  SPRAT_DEVICE void load(const DotCall& call, const uint8_t* panel, int step) {
    const int group =
        lesser(step * step_pieces + lane_index() / row_lanes, call.columns / group_size - 1);
    const int row = lane_index() % row_lanes * lane_rows;
    SPRAT_UNROLL
    for (int i = 0; i < P::bits; ++i)
      lines[i] = lines[i].from(P::lines_of(panel, group, row) + i * line_bytes);
    SPRAT_UNROLL
    for (int i = 0; i < P::group_parts; ++i) parts[i] = parts[i].from(panel, group, i, row);
  }

  SPRAT_DEVICE static Octet<float> activations(const DotCall& call, const float* x, int step) {
    const int column = step * columns + lane_index() * octet_size;
    return column < call.columns ? *reinterpret_cast<const Octet<float>*>(x + column)
                                 : Octet<float>{};
  }

  /// Term 1 is what rounding lost of term 0.
  SPRAT_DEVICE void add_product(const DotCall& call, const Octet<float>& octet, int term,
                                float (&sums)[lane_rows]) const {
    float values[octet_size];
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) values[i] = octet[i];
    if (term == 1) RoundedGroup::of(values);
    const RoundedGroup x = RoundedGroup::of(values);
    constexpr int part_quads = group_quads / P::group_parts;
    SPRAT_UNROLL
    for (int part = 0; part < P::group_parts; ++part) {
      int total = 0;
      SPRAT_UNROLL
      for (int i = 0; i < part_quads; ++i)
        total = dot4(each_byte, x.quads[part * part_quads + i], total);
      SPRAT_UNROLL
      for (int row = 0; row < lane_rows; ++row) {
        int dot = -P::excess * total;
        SPRAT_UNROLL
        for (int quad = part * part_quads; quad < (part + 1) * part_quads; ++quad) {
          const uint32_t levels = P::levels(lines[P::low_line(quad)].word(row),
                                            lines[P::high_line(quad)].word(row), quad, call.format);
          dot = dot4(levels, x.quads[quad], dot);
        }
        float sum = parts[part].scale(row, call.format) * static_cast<float>(dot);
        if (P::has_offsets) sum = fmaf(parts[part].offset(row), static_cast<float>(total), sum);
        sums[row] = fmaf(sum, x.scale, sums[row]);
      }
    }
  }
};

/// The same of float weights: eight columns.
template <class T>
struct FloatStep {
  static constexpr int columns = step_pieces * octet_size;
  static constexpr int bytes = columns * panel_rows * sizeof(T);
  static constexpr bool is_heavy = false;

  Loaded<lane_rows * sizeof(T)> weights[octet_size];

  SPRAT_DEVICE static int first_column(int step) {
    return step * columns + lane_index() / row_lanes * octet_size;
  }

  SPRAT_DEVICE void load(const DotCall& call, const uint8_t* panel, int step) {
    const int row = lane_index() % row_lanes * lane_rows;
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      const int column = first_column(step) + i;
      weights[i] = {};
      if (column < call.columns)
        weights[i] = weights[i].from(panel + (column * panel_rows + row) * sizeof(T));
    }
  }

  SPRAT_DEVICE static Octet<float> activations(const DotCall& call, const float* x, int step) {
    return load_octet(x + first_column(step), call.columns - first_column(step));
  }

  SPRAT_DEVICE void add_product(const DotCall&, const Octet<float>& x, int /*term*/,
                                float (&sums)[lane_rows]) const {
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      SPRAT_UNROLL
      for (int row = 0; row < lane_rows; ++row) {
        if constexpr (sizeof(T) == sizeof(float)) {
          sums[row] = fmaf(float_of_bits(weights[i].word(row)), x[i], sums[row]);
        } else {
          sums[row] = fmaf(to_float(T{weights[i].half(row)}), x[i], sums[row]);
        }
      }
    }
  }
};

template <class Step, int Tokens>
struct DotKernel : KernelDefaults {
  static constexpr int threads = dot_warps * warp_lanes;
  static constexpr int resident_blocks = (Tokens == 1 ? 3 : 2) - (Step::is_heavy ? 1 : 0);
  static constexpr bool starts_early = true;
  struct Shared {
    float sums[dot_warps][Tokens][panel_rows];
  };

  SPRAT_DEVICE static void walk(const DotCall& call, const Slice& slice, const uint8_t* panel,
                                int term, float (&sums)[Tokens][lane_rows]) {
    const int steps = (call.columns + Step::columns - 1) / Step::columns;
    const int stretch = uniform_warp_index() % call.stretches;
    const int first = steps * stretch / call.stretches;
    const int end = steps * (stretch + 1) / call.stretches;
    const int end_byte = lesser(end * Step::bytes, static_cast<int>(call.format.panel_bytes));
    const auto fetch = [&](int step, int count) {
      const int bytes = lesser(count * Step::bytes, end_byte - step * Step::bytes);
      if (bytes > 0) prefetch(panel + step * Step::bytes, bytes);
    };

    const auto activations = [&](int token, int step) {
      return Step::activations(call, call.x + slice.row(token) * call.columns, step);
    };

    fetch(first, lead_steps);
    await_inputs();
    SPRAT_KEEP_LOOP
    for (int step = first; step < end; ++step) {
      Step weights;
      weights.load(call, panel, step);
      Octet<float> next = activations(0, step);
      fetch(step + lead_steps, 1);
      SPRAT_UNROLL
      for (int i = 0; i < Tokens; ++i) {
        if (i > 0 && i >= slice.count) break;
        const Octet<float> x = next;
        if (i + 1 < lesser(Tokens, slice.count)) next = activations(i + 1, step);
        weights.add_product(call, x, term, sums[i]);
      }
    }
  }

  SPRAT_DEVICE static void run(const DotCall& call, Shared& shared) {
    if (call.starts != nullptr) await_inputs();
    const Slice slice = slice_at<Tokens>(call, block_index() % call.slices);
    if (slice.count == 0) return;
    const int slots = dot_warps / call.stretches;
    const Unit unit = Unit::at(call, block_index() / call.slices, slots, slice.matrix);

    float sums[Tokens][lane_rows] = {};
    SPRAT_KEEP_LOOP
    for (int term = 0; term < (call.has_outliers && call.format.scheme >= 0 ? 2 : 1); ++term) {
      walk(call, slice, unit.panel(uniform_warp_index() / call.stretches), term, sums);
    }
    SPRAT_UNROLL
    for (int i = 0; i < Tokens * lane_rows; ++i) {
      const float sum = warp_sum<row_lanes>(sums[i / lane_rows][i % lane_rows]);
      if (lane_index() < row_lanes) {
        shared.sums[warp_index()][i / lane_rows][lane_index() * lane_rows + i % lane_rows] = sum;
      }
    }
    barrier();

    SPRAT_KEEP_LOOP
    for (int at = thread_index(); at < slots * Tokens * panel_rows; at += threads) {
      const int token = at / panel_rows % Tokens;
      const int slot = at / panel_rows / Tokens;
      const int row = unit.row_of(slot) + at % panel_rows;
      if (token >= slice.count || !unit.holds(row) || (unit.gated && slot % 2 == 1)) continue;
      const auto total = [&](int of_slot) {
        float sum = 0;
        SPRAT_KEEP_LOOP
        for (int i = 0; i < call.stretches; ++i) {
          sum += shared.sums[of_slot * call.stretches + i][token][at % panel_rows];
        }
        return sum;
      };
      unit.product.result[slice.row(token) * unit.product.rows + row - unit.first_row] = finished(
          unit.product, call.activation, row, total(slot), unit.gated ? total(slot + 1) : 0);
    }
  }
};

// Enough warps to keep the memory busy, if the weights have the steps for them.
int stretches_for(const Card& card, ProductCall call, int steps) {
  const int panels = cut_into_units(call, 1) * (call.starts == nullptr ? call.matrices : 4);
  const int most = lesser(call.gated() ? dot_warps / 2 : dot_warps, steps);
  int stretches = 1;
  while (2 * stretches <= most && panels * stretches < busy_warps * card.multiprocessors)
    stretches *= 2;
  return stretches;
}

template <class Step, int Tokens>
void launch_dots(const Queue& queue, const ProductCall& products) {
  const int steps = static_cast<int>(blocks_for(products.columns, Step::columns));
  DotCall call = {products, slice_count<Tokens>(products),
                  stretches_for(*queue.card, products, steps)};
  const int units = cut_into_units(call, dot_warps / call.stretches);
  launch<DotKernel<Step, Tokens>>(queue, int64_t{units} * call.slices, call);
}

template <class Step>
void launch_dots(const Queue& queue, const ProductCall& call) {
  if (call.x_rows <= call.matrices) return launch_dots<Step, 1>(queue, call);
  launch_dots<Step, 4>(queue, call);
}

}  // namespace

void multiply_by_dots(const Queue& queue, ProductCall call) {
  if (call.format.scheme < 0) {
    with_float_type(call.format.element,
                    [&]<class T>(T) { launch_dots<FloatStep<T>>(queue, call); });
  } else {
    with_packing(call.format.scheme, [&]<class P>(P) { launch_dots<IntegerStep<P>>(queue, call); });
  }
}

}  // namespace sprat::gpu
