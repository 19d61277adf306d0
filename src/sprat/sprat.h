// The public C++ interface: this header and those that it includes. Every other is internal and may
// change in any release. Here are the fused operators, and api/ has what training needs.
//
// Unless a function says otherwise, a tensor may be f32, f16 or bf16, with any strides, and the
// arithmetic is f32. Results depend on neither the number of threads nor the strides. An
// `algorithm` names one of those that `sprat ops list` shows for the operator; if it is empty,
// sprat chooses. Bad input throws sprat::Error. Any thread may call any function.
#pragma once

#include <optional>
#include <string_view>

#include "sprat/api/convolution.h"
#include "sprat/api/creation.h"
#include "sprat/api/dense_network.h"
#include "sprat/api/functional.h"
#include "sprat/api/layers.h"
#include "sprat/api/losses.h"
#include "sprat/api/math.h"
#include "sprat/api/module.h"
#include "sprat/api/optim.h"
#include "sprat/api/recurrent.h"
#include "sprat/api/schedule.h"
#include "sprat/api/transformer.h"
#include "sprat/base/fault.h"
#include "sprat/ops/no_grad.h"
#include "sprat/tensor/tensor.h"

namespace sprat {

/// The version of the library that is loaded, such as "0.1.0".
const char* version();

/// How many threads share a call, the caller included. By default, the usable physical cores.
int thread_count();
void set_thread_count(int count);

/// A contiguous copy of x in another type, or in its own. Operator `copy`.
Tensor to(const Tensor& x, DType type, std::string_view algorithm = {});

/// Writes the elements of x to those of `target`, which has its shape and must not overlap it. No
/// gradient follows a write, so outside NoGrad it throws if x or a computed target needs one.
void copy(const Tensor& x, const Tensor& target, std::string_view algorithm = {});

/// a + b, which have one shape and type. Operator `scaled_sum`.
Tensor add(const Tensor& a, const Tensor& b, std::string_view algorithm = {});

struct GemmOptions {
  float alpha = 1;
  /// 1 by default. `c` is not read if this is 0, and must be given if it is anything else.
  std::optional<float> beta = {};
  /// These two broadcast to the result: a bias is [columns], or [rows, 1].
  Tensor c = {};
  Tensor bias = {};
  /// Of the result. By default, that of `out`, or else of a.
  std::optional<DType> type = {};
  /// Receives the result, if given. It may be `c`, or any other input.
  Tensor out = {};
  std::string_view algorithm = {};
};

/// alpha * a · b + beta * c + bias, for a [..., rows, depth] and b [..., depth, columns]. Leading
/// dimensions broadcast. For a transpose or a leading dimension, pass a view. Operator `gemm`.
Tensor gemm(const Tensor& a, const Tensor& b, const GemmOptions& options = {});

struct AttentionOptions {
  /// By default, one over the root of the head size.
  std::optional<float> scale = {};
  /// Query i sees keys 0 to i.
  bool causal = false;
  /// Broadcasts to [batch, heads, queries, keys], and is added to the scaled scores. -infinity and
  /// the type's lowest finite value hide a pair; a value such as -1e9 is merely added. Wholly
  /// hidden tiles of 64 by 64 are skipped. In other tiles, even hidden keys and values must be
  /// finite.
  Tensor mask = {};
  /// i32 [sequences + 1], rising from 0 to the length: the rows are sequences laid end to end, none
  /// of which sees another.
  Tensor starts = {};
  /// i32 [heads]: the key head of each head. By default, equal runs of neighbours share one.
  Tensor head_map = {};
  std::string_view algorithm = {};
};

struct AttentionResult {
  /// [batch, heads, queries, value_size], in the type of q. A query that sees no key gives zeros.
  Tensor output;
  /// f32 [batch, heads, queries].
  Tensor log_sum_exp;
};

struct AttentionGradients {
  Tensor q;
  Tensor k;
  Tensor v;
};

/// softmax(scale * q · kᵀ + mask) · v, for q [batch, heads, queries, size], k [batch, key_heads,
/// keys, size] and v [batch, key_heads, keys, value_size]. The results of this and the next are
/// views, which need not be contiguous. Operator `flash_attention`.
AttentionResult attention(const Tensor& q, const Tensor& k, const Tensor& v,
                          const AttentionOptions& options = {});

/// From the same inputs and options, their result, and the gradient of its output. Operator
/// `flash_attention_backward`.
AttentionGradients attention_backward(const Tensor& q, const Tensor& k, const Tensor& v,
                                      const AttentionResult& result, const Tensor& output_gradient,
                                      const AttentionOptions& options = {});

/// x * weight / sqrt(mean(x²) + epsilon) along the last dimension. Operator `norm`.
Tensor rms_norm(const Tensor& x, const Tensor& weight, float epsilon = 1e-6F,
                std::string_view algorithm = {});

struct NormalisedSum {
  Tensor normalised;
  Tensor sum;
};

/// The same bits as rms_norm() of add().
NormalisedSum add_rms_norm(const Tensor& x, const Tensor& residual, const Tensor& weight,
                           float epsilon = 1e-6F, std::string_view algorithm = {});

/// Cuts [items, height, width] into tiles of ⌈height / bands⌉ by ⌈width / slices⌉.
struct FoldOptions {
  int64_t bands = 1;
  int64_t slices = 1;
  /// The tiles are [items * slices * bands, tile height, tile width]. If `segmented`, they are
  /// [slices, items * bands, tile height, tile width], so that each slice is contiguous.
  bool segmented = false;
  /// Of the result. By default, that of the input.
  std::optional<DType> type = {};
  std::string_view algorithm = {};
};

/// Tiles that overhang are filled with zeros. Operator `fold`.
Tensor fold(const Tensor& x, const FoldOptions& options);

/// The inverse, for tiles that were cut from `shape`. Operator `unfold`.
Tensor unfold(const Tensor& tiles, const Shape& shape, const FoldOptions& options);

/// Row length - 1 of each item, [items, width], for i32 `lengths` [items]. Operator `last_token`.
Tensor last_token(const Tensor& tiles, const Shape& shape, const Tensor& lengths,
                  const FoldOptions& options);

struct Permutation {
  /// [tokens * k, width], ordered by expert and then by token.
  Tensor rows;
  /// i32 [expert_count + 1]: where each expert's rows begin.
  Tensor starts;
  /// i32 [tokens, k]: where each copy went.
  Tensor places;
};

/// Copies each row of x [tokens, width] once for each of its i32 `experts` [tokens, k]. Operator
/// `permute`.
Permutation permute_to_experts(const Tensor& x, const Tensor& experts, int64_t expert_count,
                               std::string_view algorithm = {});

/// For each token, the sum of weights[token, j] * rows[places[token, j]] in the order of j, rounded
/// once. Negative places are skipped. Operator `unpermute`.
Tensor unpermute_from_experts(const Tensor& rows, const Tensor& places, const Tensor& weights,
                              std::string_view algorithm = {});

}  // namespace sprat
