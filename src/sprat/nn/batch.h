#pragma once

#include "sprat/base/token.h"
#include "sprat/nn/cache.h"

namespace sprat {

/// The input of one step: pieces of sequences laid end to end, with no padding. The tensors are
/// i32. Past state comes from here and never from a layer, so one model serves any conversations.
struct Batch {
  Tensor tokens;
  Tensor positions;
  Tensor sequences;  ///< each token's row in the page tables
  Tensor wanted;     ///< the indices of the tokens that need logits, in rising order
  /// Which of the decoder's adapters the tokens have, each once. None stands for the first.
  std::vector<int32_t> used_adapters;
  Tensor adapters;  ///< each token's; needed only if several are used
  /// Null if the sequences are whole, as in training.
  const CacheStorage* cache = nullptr;
  /// One for each group of the cache. Without one, just one: for states that nothing keeps.
  std::vector<GroupAccess> groups;
  Tensor starts;  ///< without a cache: where each sequence begins, and where the last ends
  /// The most tokens that any sequence may reach, which some models' RoPE depends on.
  int64_t context = 0;
  /// Asks for every token's last hidden state, which makes the last layers do more work.
  bool keeps_hidden = false;

  /// Of whole sequences, of which none is empty.
  static Batch of_whole(std::span<const std::span<const Token>> sequences, int64_t context);

  /// The same batch, with its tensors on `device`. The cache stays where it is.
  Batch on(Device& device) const;
};

}  // namespace sprat
