// LoRA (arXiv:2106.09685): what adapters add to a product, whose matrix stays as it is.
#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/nn/weight_source.h"

namespace sprat::nn {

struct UsedAdapter {
  size_t index = 0;
  /// f32 [tokens, 1]: 1 for the tokens that have this adapter, and 0 for the others. Undefined if
  /// all have it.
  Tensor mask;
};

/// The adapters that the tokens of a step have.
using UsedAdapters = std::vector<UsedAdapter>;

/// The pairs that a model's adapters have for one matrix. A token that has none of them keeps its
/// bits, and one that has gets the same bits whatever the other tokens have.
class LowRank {
 public:
  LowRank() = default;
  LowRank(WeightSource& source, const std::string& module, const Rows& rows, int64_t columns)
      : pairs_(source.lora_pairs(module, rows, columns)) {}

  bool empty() const { return pairs_.empty(); }
  bool applies_to(const UsedAdapters& adapters) const;

  /// y + scale * x · Aᵀ · Bᵀ.
  Tensor added(const Tensor& y, const Tensor& x, const UsedAdapters& adapters) const;
  /// The same where x and y are [tokens, heads * size], and each head has its own rows of B.
  Tensor added_by_head(const Tensor& y, const Tensor& x, const UsedAdapters& adapters) const;
  /// The same for the transpose of each head's matrix: y + scale * x · B · A.
  Tensor added_by_head_transposed(const Tensor& y, const Tensor& x,
                                  const UsedAdapters& adapters) const;

 private:
  using Addition = FunctionRef<Tensor(const Tensor& y, const Tensor& x, const LoraPair& pair)>;

  bool has(const UsedAdapter& adapter) const {
    return adapter.index < pairs_.size() && pairs_[adapter.index].a.defined();
  }
  Tensor add_each(Tensor y, const Tensor& x, const UsedAdapters& adapters, Addition add) const;

  std::vector<LoraPair> pairs_;
};

}  // namespace sprat::nn
