#include "sprat/nn/low_rank.h"

#include <algorithm>

#include "sprat/nn/functional.h"
#include "sprat/ops/gemm.h"

namespace sprat::nn {
namespace {

Tensor matrix_product(const Tensor& a, const Tensor& b, float scale = 1,
                      const Tensor& addend = {}) {
  return call(ops::Gemm(DType::f32, scale), {a, b, addend, Operand()})[0];
}

}  // namespace

bool LowRank::applies_to(const UsedAdapters& adapters) const {
  return std::ranges::any_of(adapters, [&](const UsedAdapter& adapter) { return has(adapter); });
}

Tensor LowRank::add_each(Tensor y, const Tensor& x, const UsedAdapters& adapters,
                         Addition add) const {
  for (const UsedAdapter& adapter : adapters) {
    if (!has(adapter) || x.shape()[0] == 0) continue;
    // Masking the input, and not a product, keeps one adapter's overflow from other tokens.
    const Tensor own =
        adapter.mask.defined() ? gate(Activation::none, adapter.mask.on(x.device()), x) : x;
    y = add(y, own, pairs_[adapter.index]);
  }
  return y;
}

Tensor LowRank::added(const Tensor& y, const Tensor& x, const UsedAdapters& adapters) const {
  return add_each(y, x, adapters, [](const Tensor& sum, const Tensor& own, const LoraPair& pair) {
    const Tensor narrow = matrix_product(own, pair.a.transposed(0, 1));
    return matrix_product(narrow, pair.b.transposed(0, 1), pair.scale, sum);
  });
}

Tensor LowRank::added_by_head(const Tensor& y, const Tensor& x,
                              const UsedAdapters& adapters) const {
  return add_each(y, x, adapters, [](const Tensor& sum, const Tensor& own, const LoraPair& pair) {
    const int64_t tokens = own.shape()[0];
    const int64_t rank = pair.a.shape()[0];
    const int64_t heads = own.shape()[1] / pair.a.shape()[1];
    const int64_t size = sum.shape()[1] / heads;
    const Tensor narrow =
        matrix_product(in_rows_of(own, pair.a.shape()[1]), pair.a.transposed(0, 1));
    return matrix_product(narrow.reshaped({tokens, heads, 1, rank}),
                          pair.b.reshaped({heads, size, rank}).transposed(1, 2), pair.scale,
                          sum.reshaped({tokens, heads, 1, size}))
        .reshaped(sum.shape());
  });
}

Tensor LowRank::added_by_head_transposed(const Tensor& y, const Tensor& x,
                                         const UsedAdapters& adapters) const {
  return add_each(y, x, adapters, [](const Tensor& sum, const Tensor& own, const LoraPair& pair) {
    const int64_t tokens = own.shape()[0];
    const int64_t heads = sum.shape()[1] / pair.a.shape()[1];
    const int64_t size = own.shape()[1] / heads;
    const Tensor narrow = matrix_product(own.reshaped({tokens, heads, size}).transposed(0, 1),
                                         pair.b.reshaped({heads, size, pair.a.shape()[0]}));
    return matrix_product(narrow.transposed(0, 1), pair.a, pair.scale,
                          sum.reshaped({tokens, heads, pair.a.shape()[1]}))
        .reshaped(sum.shape());
  });
}

}  // namespace sprat::nn
