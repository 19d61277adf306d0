// Kernels for general matrices: moving them between types and layouts, and multiplying them.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/kernels/outer_products.h"

namespace sprat::cpu::SPRAT_ISA {

template <class Stored>
[[gnu::noinline]] Floats gather(const Stored* first, int64_t step, int64_t count) {
  Stored run[lanes] = {};
  for (int64_t i = 0; i < smaller(count, lanes); ++i) run[i] = first[i * step];
  return load(run);
}

template <class Stored>
[[gnu::noinline]] void scatter(Stored* first, int64_t step, int64_t count, Floats value) {
  Stored run[lanes];
  store(run, value);
  for (int64_t i = 0; i < smaller(count, lanes); ++i) first[i * step] = run[i];
}

/// Calls `action` with the address of an element, as a pointer to its own type.
template <class Action>
[[gnu::always_inline]] inline auto with_element(const Matrix& matrix, int64_t row, int64_t column,
                                                Action action) {
  const int64_t at = row * matrix.row_step + column * matrix.column_step;
  if (matrix.type == FloatType::f32) return action(static_cast<float*>(matrix.start) + at);
  if (matrix.type == FloatType::f16) return action(static_cast<F16*>(matrix.start) + at);
  return action(static_cast<Bf16*>(matrix.start) + at);
}

/// Up to `count` elements along a row, and zeros.
[[gnu::always_inline]] inline Floats load_run(const Matrix& matrix, int64_t row, int64_t column,
                                              int64_t count) {
  const bool whole = matrix.column_step == 1 && count >= lanes;
  return with_element(matrix, row, column, [&](const auto* first) {
    return whole ? load(first) : gather(first, matrix.column_step, count);
  });
}

[[gnu::always_inline]] inline void store_run(const Matrix& matrix, int64_t row, int64_t column,
                                             int64_t count, Floats value) {
  const bool whole = matrix.column_step == 1 && count >= lanes;
  with_element(matrix, row, column, [&](auto* first) {
    whole ? store(first, value) : scatter(first, matrix.column_step, count, value);
  });
}

inline Matrix flipped(const Matrix& matrix) {
  return {matrix.start, matrix.type, matrix.column_step, matrix.row_step};
}

inline bool runs_down(const Matrix& matrix) {
  return matrix.row_step == 1 && matrix.column_step != 1;
}

/// Whole vectors of such a matrix need no choice of type or step in a loop.
inline bool is_plain(const Matrix& matrix) {
  return matrix.type == FloatType::f32 && matrix.column_step == 1;
}

[[gnu::always_inline]] inline void transpose_square(const float* from, int64_t from_stride,
                                                    float* to, int64_t to_stride) {
  Floats square[lanes];
  unrolled<lanes>([&](int i) { square[i] = load(from + i * from_stride); });
  transpose(square);
  unrolled<lanes>([&](int i) { store(to + i * to_stride, square[i]); });
}

/// to[row][column] = from[column][row].
inline void transpose_matrix(Matrix from, Matrix to, int64_t rows, int64_t columns) {
  const bool plain = is_plain(from) && is_plain(to);
  for (int64_t column = 0; column < columns; column += lanes) {
    int64_t row = 0;
    for (; plain && column + lanes <= columns && row + lanes <= rows; row += lanes) {
      transpose_square(static_cast<float*>(from.start) + column * from.row_step + row,
                       from.row_step, static_cast<float*>(to.start) + row * to.row_step + column,
                       to.row_step);
    }
    for (; row < rows; row += lanes) {
      Floats square[lanes];
      for (int i = 0; i < lanes; ++i) {
        square[i] = column + i < columns ? load_run(from, column + i, row, rows - row) : Floats{};
      }
      transpose(square);
      for (int i = 0; i < smaller(lanes, rows - row); ++i) {
        store_run(to, row + i, column, columns - column, square[i]);
      }
    }
  }
}

inline void copy_rows(Matrix from, Matrix to, int64_t rows, int64_t columns) {
  const bool plain = is_plain(from) && is_plain(to);
  const int64_t plain_columns = plain ? columns / lanes * lanes : 0;
  // The CPU does not foresee the jump from one short row to the next.
  constexpr int64_t rows_ahead = 4;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t ahead = smaller(rows_ahead, rows - 1 - row) * from.row_step;
    for (int64_t i = 0; i < plain_columns; i += lanes) {
      const float* source = static_cast<float*>(from.start) + row * from.row_step + i;
      __builtin_prefetch(source + ahead);
      store(static_cast<float*>(to.start) + row * to.row_step + i, load(source));
    }
    for (int64_t i = plain_columns; i < columns; i += lanes) {
      store_run(to, row, i, columns - i, load_run(from, row, i, columns - i));
    }
  }
}

inline void copy_matrix(const Matrix& from, const Matrix& to, int64_t rows, int64_t columns) {
  if (runs_down(to)) return copy_matrix(flipped(from), flipped(to), columns, rows);
  if (runs_down(from)) return transpose_matrix(flipped(from), to, rows, columns);
  copy_rows(from, to, rows, columns);
}

template <int Rows, int Vectors>
[[gnu::noinline]] void multiply_tile(const MatrixProduct& product, int64_t first_row,
                                     int64_t first_column) {
  const Triangular triangular = product.triangular;
  const int64_t end_column = first_column + Vectors * lanes;
  const int64_t first = triangular == Triangular::a ? smaller(first_row, product.depth) : 0;
  int64_t end = triangular == Triangular::b ? smaller(end_column, product.depth) : product.depth;
  if (triangular == Triangular::c && first_row >= end_column) end = 0;

  const float* b = product.b + first * product.b_stride + first_column;
  float* c = product.c + first_row * product.c_stride + first_column;
  const int64_t b_stride = product.b_stride;
  const int64_t c_stride = product.c_stride;

  Floats sums[Rows][Vectors];
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i / Vectors][i % Vectors] =
        product.accumulates ? load(c + i / Vectors * c_stride + i % Vectors * lanes) : Floats{};
  }
  add_outer_products(
      sums, product.a + first_row * product.a_row_step + first * product.a_column_step,
      product.a_row_step, end - first,
      [&](int64_t k, int v) { return load(b + k * b_stride + v * lanes); }, product.a_column_step);
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    store(c + i / Vectors * c_stride + i % Vectors * lanes, sums[i / Vectors][i % Vectors]);
  }
}

inline void multiply_matrices(const MatrixProduct& product) {
  // The sums take three quarters of the registers.
  constexpr int tile_rows = 6;
  constexpr int tile_vectors = registers / 8;
  for (int64_t column = 0; column < product.columns; column += tile_vectors * lanes) {
    with_constant<tile_vectors>((product.columns - column) / lanes, [&]<int Vectors>() {
      for (int64_t row = 0; row < product.rows; row += tile_rows) {
        with_constant<tile_rows>(product.rows - row, [&]<int Rows>() {
          multiply_tile<Rows, Vectors>(product, row, column);
        });
      }
    });
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
