// The two halves of a decoder's layer. Activations are [tokens, width].
#pragma once

#include "sprat/nn/batch.h"
#include "sprat/nn/low_rank.h"

namespace sprat::nn {

/// A layer's keys, turned, and its values, as [1, tokens, heads, size].
struct KeysAndValues {
  Tensor keys;
  Tensor values;
};

/// What a mixer knows of the step. All of it lies on the device of the cache.
struct Step {
  const Batch& batch;
  /// ops::Rotations of the batch's positions, for each of the model's RoPEs.
  std::span<const Tensor> rotations;
  /// Null if the batch has none.
  const CacheStorage::Layer* cache;
  /// Their masks may lie anywhere.
  const UsedAdapters& adapters;
  /// Stands in for an absent cache: attention writes here, or reads what it borrows.
  KeysAndValues* whole = nullptr;

  const GroupAccess& access() const { return batch.groups[cache != nullptr ? cache->group : 0]; }
  /// The slots of one of a recurrent layer's states. Without a cache there are none.
  Tensor states(size_t index, int64_t size) const {
    return cache != nullptr ? cache->tensors[index]
                            : Tensor(DType::f32, {0, size}, batch.tokens.device());
  }
};

/// Lets a token see those before it.
class Mixer {
 public:
  virtual ~Mixer() = default;

  virtual Tensor operator()(const Tensor& x, const Step& step) const = 0;
  /// The bytes of the matrices that one token meets.
  virtual int64_t bytes() const = 0;
};

/// Works on each token alone.
class FeedForward {
 public:
  virtual ~FeedForward() = default;

  /// `x` is `stream` after the layer's norm.
  virtual Tensor operator()(const Tensor& x, const Tensor& stream,
                            const UsedAdapters& adapters) const = 0;
  /// The bytes of the matrices that one token meets.
  virtual int64_t bytes() const = 0;
};

}  // namespace sprat::nn
