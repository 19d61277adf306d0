// What flash attention does to a tile of scores, [keys][score_tile], between its products.
#pragma once

#include "sprat/backends/cpu/kernels/matrices.h"

namespace sprat::cpu::SPRAT_ISA {

inline Masking survey_mask(const Matrix& mask, int64_t rows, int64_t columns, float hiding) {
  if (runs_down(mask)) return survey_mask(flipped(mask), columns, rows, hiding);
  Ints shows = {};
  Ints changes = {};
  for (int64_t row = 0; row < (mask.row_step == 0 ? 1 : rows); ++row) {
    for (int64_t i = 0; i < columns; i += lanes) {
      const Floats value = load_run(mask, row, i, columns - i);
      shows = keep_first(value, columns - i, hiding) <= hiding ? shows : splat(1);
      changes = value == 0 ? changes : splat(1);
    }
  }
  if (largest_lane(shows) == 0) return Masking::hides_all;
  return largest_lane(changes) == 0 ? Masking::none : Masking::mixed;
}

inline void add_mask(float* scores, const float* mask, int64_t keys, float hiding) {
  for (int64_t i = 0; i < keys * score_tile; i += lanes) {
    const Floats addend = load(mask + i);
    store(scores + i, addend <= hiding ? splat(-infinity) : load(scores + i) + addend);
  }
}

/// What to subtract from scores before exp(). Where all are hidden, -inf would give NaN.
inline Floats shift_for(Floats largest) { return largest == -infinity ? Floats{} : largest; }

inline void weigh_scores(float* scores, int64_t keys, int64_t queries,
                         const RunningSoftmax& softmax) {
  for (int64_t query = 0; query < queries; query += lanes) {
    float* column = scores + query;
    const Floats before = load(softmax.largest + query);
    Floats largest = before;
    for (int64_t key = 0; key < keys; ++key)
      largest = larger(largest, load(column + key * score_tile));
    const Floats shift = shift_for(largest);

    Floats total = {};
    for (int64_t key = 0; key < keys; ++key) {
      const Floats weight = exp(load(column + key * score_tile) - shift);
      store(column + key * score_tile, weight);
      total += weight;
    }
    const Floats kept = exp(before - shift);
    store(softmax.largest + query, largest);
    store(softmax.total + query, multiply_add(load(softmax.total + query), kept, total));
    for (int64_t i = query; i < softmax.size * score_tile; i += score_tile) {
      store(softmax.sums + i, load(softmax.sums + i) * kept);
    }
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
