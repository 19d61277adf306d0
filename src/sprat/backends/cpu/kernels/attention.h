// Attention over one span of positions: all its scores, their softmax, then the values.
#pragma once

#include "sprat/backends/cpu/kernels/cached_pages.h"
#include "sprat/backends/cpu/kernels/outer_products.h"
#include "sprat/backends/cpu/kernels/rows.h"

namespace sprat::cpu::SPRAT_ISA {

// A tile of sums is this many registers wide, and as tall as the other registers allow.
inline constexpr int attention_vectors = smaller(4, page_positions / lanes);
inline constexpr int attention_rows = registers == 32 ? 24 / attention_vectors : 3;

/// c [Rows][Vectors * lanes] = a [Rows][depth] · b, from a column of both on, added to what c holds
/// if `accumulate`. Pages lie anywhere, so the hardware cannot guess the next; it is asked for
/// here.
template <int Rows, int Vectors, class Stored>
[[gnu::noinline]] void multiply_block(const float* a, int64_t a_stride, CachedBlock<Stored> b,
                                      int64_t column, float* c, int64_t c_stride, bool accumulate) {
  const auto place = [&](int i) {
    return c + i / Vectors * c_stride + column + i % Vectors * lanes;
  };
  Floats sums[Rows][Vectors];
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i / Vectors][i % Vectors] = accumulate ? load(place(i)) : Floats{};
  }
  add_outer_products(sums, a, a_stride, b.depth, [&](int64_t k, int v) {
    const int64_t at = k * b.width + column + v * lanes;
    if (v * lanes * sizeof(Stored) % line_bytes == 0) prefetch(b.next + at);
    return load(b.elements + at);
  });
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) store(place(i), sums[i / Vectors][i % Vectors]);
}

/// The same for up to attention_rows rows, and all the columns of b, a multiple of 16.
template <class Stored>
void multiply_rows(int64_t rows, const float* a, int64_t a_stride, const CachedBlock<Stored>& b,
                   float* c, int64_t c_stride, bool accumulate) {
  with_constant<attention_rows>(rows, [&]<int Rows>() {
    int64_t i = 0;
    for (; i + attention_vectors * lanes <= b.width; i += attention_vectors * lanes) {
      multiply_block<Rows, attention_vectors>(a, a_stride, b, i, c, c_stride, accumulate);
    }
    if (i < b.width) multiply_block<Rows, parts>(a, a_stride, b, i, c, c_stride, accumulate);
  });
}

/// Lowers the scores from `first`, a multiple of 16, up to `end` by `slope` for each position that
/// they lie before `own`.
inline void lower_by_distance(float* scores, int64_t first, int64_t end, int64_t own, float slope) {
  for (int64_t i = first; i < end; i += lanes) {
    const Floats distances = to_floats(static_cast<int32_t>(own - i) - lane_numbers());
    store(scores + i, multiply_add(distances, splat(-slope), load(scores + i)));
  }
}

/// Turns the scores from `hidden` up to `visible` into exp(score - largest), and the rest of those
/// from `first`, a multiple of 16, up to `end` into 0.
inline void exponentiate(float* scores, int64_t first, int64_t hidden, int64_t visible, int64_t end,
                         float& largest, float& total) {
  for (int64_t i = first; i < hidden; ++i) scores[i] = -infinity;
  const int64_t last = (visible - 1) / lanes * lanes;
  store(scores + last, keep_first(load(scores + last), visible - last, -infinity));
  Floats most = splat(-__FLT_MAX__);  // finite, so that a row that sees nothing merges as nothing
  for (int64_t i = first; i <= last; i += lanes) most = larger(most, load(scores + i));
  const float shift = largest_lane(most);

  largest = shift;
  total = sum_terms(visible - first, [&](int64_t i) {
    const Floats weights = exp(load(scores + first + i) - shift);
    store(scores + first + i, weights);
    return weights;
  });
  for (int64_t i = last + lanes; i < end; i += lanes) store(scores + i, Floats{});
}

template <class Pages>
void attend_span(const AttentionSpan& span, const PartialAttention& out) {
  const int64_t seen = span.visible[span.rows - 1];
  const Pages pages = {span, span.hidden[0] / page_positions,
                       (seen + page_positions - 1) / page_positions};
  // Calls `visit(first row, rows, positions, their scores)` for the rows that see a page.
  const auto for_each_tile = [&](int64_t page, auto visit) {
    const int64_t start = page * page_positions;
    for (int64_t row = 0; row < span.rows; row += attention_rows) {
      const int64_t rows = smaller(attention_rows, span.rows - row);
      const int64_t positions = smaller(page_positions, span.visible[row + rows - 1] - start);
      if (positions > 0) visit(row, rows, positions, span.scores + row * span_positions + start);
    }
  };

  for (int64_t page = pages.first; page < pages.end; ++page) {
    const auto keys = pages.keys(page);
    for_each_tile(page, [&](int64_t row, int64_t rows, int64_t, float* scores) {
      multiply_rows(rows, span.queries + row * span.head_size, span.head_size, keys, scores,
                    span_positions, false);
    });
  }
  for (int64_t row = 0; row < span.rows; ++row) {
    float* scores = span.scores + row * span_positions;
    const int64_t first = pages.first * page_positions;
    if (span.cap != 0)
      soft_cap(scores + first, span.cap, span.visible[row] - first, scores + first);
    if (span.slopes != nullptr) {
      lower_by_distance(scores, first, span.visible[row], span.first_position + row / span.group,
                        span.slopes[row % span.group]);
    }
    exponentiate(scores, first, span.hidden[row], span.visible[row], seen, out.largest[row],
                 out.total[row]);
  }
  for (int64_t page = pages.first; page < pages.end; ++page) {
    const auto add = [&](auto values) {
      for_each_tile(page, [&](int64_t row, int64_t rows, int64_t positions, float* weights) {
        values.depth = positions;  // later positions may hold anything, NaN included
        multiply_rows(rows, weights, span_positions, values, out.values + row * span.value_stride,
                      span.value_stride, page > pages.first);
      });
    };
    if (span.latent_size > 0) {
      add(latent_values(pages.keys(page), span, span.widened + span.head_size * page_positions));
    } else {
      add(pages.values(page));
    }
  }
}

inline void merge_partials(const PartialAttention& into, const PartialAttention& next, int64_t rows,
                           int64_t value_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    const float largest = larger(into.largest[row], next.largest[row]);
    const Floats old_share = exp(splat(into.largest[row] - largest));
    const Floats new_share = exp(splat(next.largest[row] - largest));
    into.largest[row] = largest;
    into.total[row] = into.total[row] * old_share[0] + next.total[row] * new_share[0];
    for (int64_t i = row * value_stride; i < (row + 1) * value_stride; i += lanes) {
      store(into.values + i, load(into.values + i) * old_share + load(next.values + i) * new_share);
    }
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
