#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "sprat/text/grammar/graph.h"

namespace sprat::grammars {

/// Names a set of parse stacks. Equal sets have equal names.
using Stacks = int32_t;

/// A node that has been read up to `place`, on top of any of the stacks `below`.
struct Frame {
  /// Null in the frame at the bottom, which stands for the end of the text.
  const Node* node = nullptr;
  /// A scanner's state, or how many parts are done.
  uint64_t place = 0;
  Stacks below = 0;

  auto operator<=>(const Frame&) const = default;
};

struct FrameHash {
  size_t operator()(const Frame& frame) const;
  size_t operator()(const std::vector<Frame>& frames) const;
};

/// Holds sets of stacks with their equal tops and bottoms shared, so that a text which can be
/// parsed in exponentially many ways still takes little room.
class StackStore {
 public:
  static constexpr Stacks none = 0;
  static constexpr Stacks bottom = 1;

  StackStore();

  /// The union of the frames' stacks.
  Stacks unite(std::vector<Frame> frames) { return unite(std::move(frames), 0); }
  /// No two share a node and a place. The reference lasts as long as the store.
  const std::vector<Frame>& tops(Stacks stacks) const { return *tops_[stacks]; }

  /// Copies a set from another store, without the rest of that store.
  Stacks copy(const StackStore& other, Stacks stacks);

  /// How many frames it holds.
  int64_t size() const { return size_; }

  /// Counts work against an allowance, and throws when that runs out.
  void spend(size_t units);
  /// Adds one token's share to the allowance.
  void replenish();

 private:
  static constexpr int64_t most_allowance = 4'000'000;

  Stacks unite(std::vector<Frame> frames, int depth);
  Stacks name(std::vector<Frame> frames);

  std::unordered_map<std::vector<Frame>, Stacks, FrameHash> names_;
  std::vector<const std::vector<Frame>*> tops_;
  std::map<std::vector<Stacks>, Stacks> unions_;
  int64_t size_ = 0;
  int64_t allowance_ = most_allowance;
};

}  // namespace sprat::grammars
