// What flash attention does to a tile of scores, [keys][score_tile], between its products.
#pragma once

#include "sprat/backends/cpu/kernels/matrices.h"

namespace sprat::cpu::SPRAT_ISA {

/// What some values of a mask do, lane by lane.
struct MaskSigns {
  void note(Floats value, int64_t count, float hiding) {
    shows = keep_first(value, count, hiding) <= hiding ? shows : splat(1);
    changes = value == 0 ? changes : splat(1);
  }

  Masking masking() const {
    if (largest_lane(shows) == 0) return Masking::hides_all;
    return largest_lane(changes) == 0 ? Masking::none : Masking::mixed;
  }

  Ints shows = {};
  Ints changes = {};
};

/// A row is read across all the tiles, since the CPU foresees that and not a jump to the next row.
inline void survey_mask(const Matrix& mask, int64_t rows, int64_t columns, float hiding,
                        Masking* tiles) {
  MaskSigns signs[most_surveyed_tiles];
  const auto survey_line = [&](const Matrix& lines, int64_t line, int64_t first, int64_t end,
                               int64_t tile) {
    MaskSigns seen = signs[tile];
    if (is_plain(lines) && end - first == score_tile) {
      const float* values = static_cast<float*>(lines.start) + line * lines.row_step + first;
      unrolled<score_tile / lanes>(
          [&](int v) { seen.note(load(values + v * lanes), lanes, hiding); });
    } else {
      for (int64_t i = first; i < end; i += lanes) {
        seen.note(load_run(lines, line, i, end - i), end - i, hiding);
      }
    }
    signs[tile] = seen;
  };
  if (runs_down(mask)) {
    for (int64_t column = 0; column < columns; ++column) {
      survey_line(flipped(mask), column, 0, rows, column / score_tile);
    }
  } else {
    for (int64_t row = 0; row < (mask.row_step == 0 ? 1 : rows); ++row) {
      for (int64_t i = 0; i < columns; i += score_tile) {
        survey_line(mask, row, i, smaller(i + score_tile, columns), i / score_tile);
      }
    }
  }
  for (int64_t tile = 0; tile * score_tile < columns; ++tile) tiles[tile] = signs[tile].masking();
}

inline void add_mask(float* scores, const float* mask, int64_t keys, float hiding) {
  for (int64_t i = 0; i < keys * score_tile; i += lanes) {
    const Floats addend = load(mask + i);
    store(scores + i, addend <= hiding ? splat(-infinity) : load(scores + i) + addend);
  }
}

/// What to subtract from scores before exp(). Where all are hidden, -inf would give NaN.
inline Floats shift_for(Floats largest) { return largest == -infinity ? Floats{} : largest; }

/// Weighs `Vectors` vectors of queries, from `query` on.
template <int Vectors>
void weigh_columns(float* scores, int64_t keys, int64_t query, RunningSoftmax softmax) {
  const auto for_each = [&](auto step) {
    unrolled<Vectors>([&](int v) { step(v, query + v * lanes); });
  };
  float* const end = scores + keys * score_tile;

  Floats shifts[Vectors];
  for_each([&](int v, int64_t at) { shifts[v] = load(softmax.largest + at); });
  for (const float* row = scores; row < end; row += score_tile) {
    for_each([&](int v, int64_t at) { shifts[v] = larger(shifts[v], load(row + at)); });
  }
  Floats kept[Vectors];
  for_each([&](int v, int64_t at) {
    const Floats largest = shifts[v];
    shifts[v] = shift_for(largest);
    kept[v] = exp(load(softmax.largest + at) - shifts[v]);
    store(softmax.largest + at, largest);
  });

  Floats totals[Vectors] = {};
  for (float* row = scores; row < end; row += score_tile) {
    Floats weights[Vectors];
    for_each([&](int v, int64_t at) { weights[v] = load(row + at) - shifts[v]; });
    exp_in_place(weights);
    for_each([&](int v, int64_t at) {
      store(row + at, weights[v]);
      totals[v] += weights[v];
    });
  }
  for_each([&](int v, int64_t at) {
    store(softmax.total + at, multiply_add(load(softmax.total + at), kept[v], totals[v]));
  });
  for (int64_t i = 0; i < softmax.size; ++i) {
    float* row = softmax.sums + i * score_tile;
    for_each([&](int v, int64_t at) { store(row + at, load(row + at) * kept[v]); });
  }
}

inline void weigh_scores(float* scores, int64_t keys, int64_t queries,
                         const RunningSoftmax& softmax) {
  constexpr int together = 4;
  for (int64_t query = 0; query < queries; query += together * lanes) {
    with_constant<together>((queries - query + lanes - 1) / lanes, [&]<int Vectors>() {
      weigh_columns<Vectors>(scores, keys, query, softmax);
    });
  }
}

inline void differentiate_scores(float* scores, float* gradients, int64_t keys, int64_t queries,
                                 const float* log_sum_exp, const float* means) {
  for (int64_t query = 0; query < queries; query += lanes) {
    const Floats shift = shift_for(load(log_sum_exp + query));
    const Floats mean = load(means + query);
    for (int64_t i = query; i < keys * score_tile; i += score_tile) {
      const Floats weight = exp(load(scores + i) - shift);
      store(scores + i, weight);
      store(gradients + i, weight * (load(gradients + i) - mean));
    }
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
