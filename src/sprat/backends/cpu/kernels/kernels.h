// What each build of the kernels offers. A kernel runs on one thread and takes raw pointers.
//
// Kernels must call no inline function from outside their own namespace, std:: included: the
// linker keeps one copy of such a function, and it might keep the one that needs AVX-512.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sprat/ops/activation.h"
#include "sprat/ops/page_size.h"
#include "sprat/ops/state_layout.h"
#include "sprat/quant/scheme.h"

namespace sprat::cpu {

inline constexpr int max_product_tokens = 128;

/// out[token][row] = input[token] · weight[row], for the rows of some consecutive panels.
struct Product {
  const std::byte* panels;
  int64_t panel_bytes;
  int64_t rows;
  int64_t columns;
  const int8_t* levels;  ///< these two are the Format's
  float unit;
  const void* input;     ///< a row of floats, or of InputGroups, for each token
  int64_t input_stride;  ///< in values
  int64_t tokens;
  float* out;
  int64_t out_stride;
};

/// 32 activations of one token, as `scale * level`, and sums of them that a scheme needs.
struct InputGroup {
  int8_t levels[group_size];
  /// The first value of each run's accumulator, which cancels the zero of the weights' codes.
  int32_t starts[2];
  /// For offsets, the sum of the levels. With parts, group i of a block has those of parts 2i and
  /// 2i + 1, in its two halves.
  int32_t sums;
  /// The same for all groups of a block.
  float scale;
};

struct IntegerKernels {
  /// Products are fastest on multiples of these.
  int tile_tokens;
  int tile_panels;
  /// Rounds one token's activations for a scheme. If `remainder` is not null, it gets what the
  /// rounding lost.
  void (*quantise)(Scheme, const float* x, int64_t count, InputGroup* out, float* remainder);
  /// In the order of schemes::all.
  void (*multiply[schemes::count])(const Product&);
};

/// One head's work in RotateAndStore.
struct StoredHead {
  const float* key;
  const float* value;  ///< may be null
  const float* rotation;
  int64_t pairs;
  int64_t size;
  void* key_target;  ///< elements are page_positions apart
  void* value_target;
};

/// Attention sums fixed spans of positions and merges them in order, whoever computes them.
inline constexpr int span_pages = 8;
inline constexpr int span_positions = span_pages * page_positions;

/// The attention of some queries over some positions, not yet divided by its total weight.
struct PartialAttention {
  float* largest;  ///< [rows]: the largest score
  float* total;    ///< [rows]: the sum of exp(score - largest)
  float* values;   ///< [rows][value_stride]: the values, summed with those weights
};

struct AttentionSpan {
  const float* queries;  ///< [rows][head_size], already scaled
  /// Both [rows] and ascending: a row sees the span's positions from `hidden` up to `visible`.
  const int32_t* hidden;
  const int32_t* visible;
  int64_t rows;
  int64_t head_size;
  int64_t latent_size;
  float cap;
  /// [group], or null. Each token has `group` rows, and the tokens' positions are consecutive.
  const float* slopes;
  int64_t group;
  int64_t first_position;  ///< of the first row, counted from the span's start
  int64_t value_stride;
  const void* pages[span_pages];  ///< this head's part of each page that any row sees
  float* scores;                  ///< scratch [rows][span_positions]
  float* widened;                 ///< scratch for a page of keys and of values, as floats
};

struct NormRow {
  const float* x;
  const float* weight;  ///< may be null
  const float* bias;    ///< may be null
  int64_t width;
  bool centred;
  float epsilon;
  float* out;
};

/// out = activation(bias + Σⱼ weights[j] * rows[j]), element by element.
struct ConvRow {
  const float* const* rows;  ///< [taps]
  int64_t taps;
  const float* weights;
  int64_t weight_stride;
  const float* bias;  ///< may be null
  int64_t width;
  Activation activation;
  float* out;
};

/// One token's step of the delta rule in one head.
struct DeltaStep {
  const float* query;  ///< these two are not yet normalised
  const float* key;
  const float* value;
  float alpha;
  float beta;
  const float* from;  ///< the head's state before and after, which may be the same place
  float* to;
  float* out;
};

/// So many steps share each strip of a state while it is in the nearest cache.
inline constexpr int max_delta_steps = 16;

enum class FloatType { f32, f16, bf16 };

/// Floats of any type, with any steps between them, counted in elements.
struct Matrix {
  void* start;
  FloatType type;
  int64_t row_step;
  int64_t column_step;
};

/// The matrix of a product, if any, whose elements below the diagonal need no work: in a or b they
/// are zeros, and in c the product may or may not be added to them.
enum class Triangular { none, a, b, c };

/// c = a · b, or c += a · b. Each sum is one chain of multiply-adds, so neither the shapes of the
/// blocks nor cutting the depth into several calls changes any bits.
struct MatrixProduct {
  const float* a;
  int64_t a_row_step;
  int64_t a_column_step;
  const float* b;
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t columns;  ///< a multiple of 16
  int64_t depth;
  bool accumulates;
  Triangular triangular = Triangular::none;
};

/// Every instruction set's strips divide this width.
inline constexpr int widest_strip = 64;
inline constexpr int band_rows = 6;

/// Rows of f32 to add to a product. A null `start` adds nothing.
struct Addend {
  const float* start = nullptr;
  int64_t row_step = 0;
  float weight = 1;
};

/// Sums are multiplied by alpha, and then the addends are added in turn.
struct Finishing {
  float alpha = 1;
  Addend addends[2];
};

/// The same chains of multiply-adds, for any `a`, a packed b and any number of columns.
struct StripProduct {
  Matrix a;
  float* room;  ///< for a copy of a with its rows rounded up to whole bands
  const float* strips;
  float* result;
  int64_t result_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool accumulates;
  Finishing finishing;
};

/// The same again, for at most `band_rows` rows of a and a b that is stored transposed.
struct ThinProduct {
  const float* a;
  int64_t a_stride;
  const float* b;  ///< [columns][depth]
  int64_t b_stride;
  float* result;
  int64_t result_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Finishing finishing;
};

/// Flash attention works on squares of scores, [keys][queries]. With a query in each lane, a
/// softmax needs no sum across a register, and keys and values are read as they lie.
inline constexpr int score_tile = 64;

/// What a tile of a mask does to its scores.
enum class Masking : uint8_t { hides_all, none, mixed };
inline constexpr int64_t most_surveyed_tiles = 32;

/// The softmax so far of a tile's queries.
struct RunningSoftmax {
  float* largest;  ///< [queries]
  float* total;    ///< [queries]: the sum of exp(score - largest)
  float* sums;     ///< [size][score_tile]: the values, summed with those weights
  int64_t size;
};

struct FloatKernels {
  /// Whether a multiply-add rounds once. All builds in which it does give the same bits.
  bool fused;
  /// A packed b is strips of [depth][strip_width]. It is a multiple of 16.
  int strip_width;

  void (*multiply_f32)(const Product&);
  void (*multiply_f16)(const Product&);
  void (*multiply_bf16)(const Product&);

  /// out = scale * (a + b), or scale * a if b is null.
  void (*scaled_sum)(const float* a, const float* b, float scale, int64_t count, float* out);
  /// out += weight * x.
  void (*add_weighted)(const float* x, float weight, int64_t count, float* out);
  /// out = activation(x), as a gate on `values` unless that is null. `out` may be either.
  void (*activate)(Activation, const float* x, const float* values, int64_t count, float* out);
  void (*soft_cap)(const float* x, float cap, int64_t count, float* out);
  void (*convolve)(const ConvRow&);
  void (*delta_rule)(const DeltaStep*, int64_t steps, int64_t key_size, int64_t value_size,
                     float epsilon);
  void (*norm)(const NormRow&);
  void (*rotate)(const float* head, const float* rotation, int64_t pairs, int64_t size, float* out);

  void (*store_f32)(const StoredHead&);
  void (*store_f16)(const StoredHead&);
  void (*attend_f32)(const AttentionSpan&, const PartialAttention& out);
  void (*attend_f16)(const AttentionSpan&, const PartialAttention& out);
  void (*attend_i8)(const AttentionSpan&, const PartialAttention& out);
  void (*attend_tq4)(const AttentionSpan&, const PartialAttention& out);
  void (*merge)(const PartialAttention& into, const PartialAttention& next, int64_t rows,
                int64_t value_stride);

  void (*copy_matrix)(const Matrix& from, const Matrix& to, int64_t rows, int64_t columns);
  void (*multiply_matrices)(const MatrixProduct&);
  /// Takes `depth` floats for each column, with the columns rounded up to widest_strip. Parts of b
  /// that start at multiples of that width may be packed one after another.
  void (*pack_strips)(const Matrix& b, int64_t depth, int64_t columns, float* strips);
  void (*multiply_strips)(const StripProduct&);
  void (*multiply_thin)(const ThinProduct&);
  /// out = the vector a · b, for rows of f32 that are read where they lie.
  void (*weigh_rows)(const float* a, const float* b, int64_t b_stride, int64_t depth,
                     int64_t columns, float* out);

  /// Of a row of at most `most_surveyed_tiles` tiles. Values up to `hiding` hide a score.
  void (*survey_mask)(const Matrix& mask, int64_t rows, int64_t columns, float hiding,
                      Masking* tiles);
  void (*add_mask)(float* scores, const float* mask, int64_t keys, float hiding);
  /// Turns scores into weights, and rescales the softmax so that their values can be added to it.
  void (*weigh_scores)(float* scores, int64_t keys, int64_t queries, const RunningSoftmax&);
  /// Turns scores into weights, and the gradients of the weights into those of the scores. `means`
  /// are each query's weighted mean of the former.
  void (*differentiate_scores)(float* scores, float* gradients, int64_t keys, int64_t queries,
                               const float* log_sum_exp, const float* means);

  /// Reads `streams` runs of `bytes` side by side, as fast as it can, and returns a digest of them.
  int32_t (*read_memory)(const std::byte* start, int64_t bytes, int streams, int prefetch_distance);
};

}  // namespace sprat::cpu
