#include "sprat/text/grammar/stacks.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::grammars {
namespace {

constexpr uint64_t hash_multiplier = 0x9E3779B97F4A7C15;
constexpr int deepest_union = 256;

[[noreturn]] void fail_as_ambiguous() {
  fail(Fault::unsupported,
       "the schema leaves too many alternatives open at once to be enforced; simplify it, or "
       "tell its alternatives apart sooner");
}

}  // namespace

size_t FrameHash::operator()(const Frame& frame) const {
  const uint64_t hash = (std::hash<const Node*>()(frame.node) * hash_multiplier + frame.place);
  return (hash ^ hash >> 29) * hash_multiplier + frame.below;
}

size_t FrameHash::operator()(const std::vector<Frame>& frames) const {
  size_t hash = 0;
  for (const Frame& frame : frames) hash = hash * hash_multiplier + (*this)(frame);
  return hash;
}

StackStore::StackStore() {
  name({});
  name({Frame()});
}

Stacks StackStore::name(std::vector<Frame> frames) {
  const auto [entry, is_new] = names_.try_emplace(std::move(frames), tops_.size());
  if (is_new) {
    tops_.push_back(&entry->first);
    size_ += std::ssize(entry->first);
  }
  return entry->second;
}

Stacks StackStore::unite(std::vector<Frame> frames, int depth) {
  if (depth > deepest_union) fail_as_ambiguous();
  spend(4 * frames.size());
  std::ranges::sort(frames);
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());

  std::vector<Frame> merged;
  for (size_t first = 0, end = 0; first < frames.size(); first = end) {
    Frame& top = merged.emplace_back(frames[first]);
    const auto is_alike = [&](const Frame& f) {
      return f.node == top.node && f.place == top.place;
    };
    while (end < frames.size() && is_alike(frames[end])) ++end;
    if (end - first == 1) continue;

    std::vector<Stacks> sets;
    for (size_t at = first; at < end; ++at) sets.push_back(frames[at].below);
    Stacks& known = unions_[sets];
    if (known == none) {
      std::vector<Frame> lower;
      for (const Stacks set : sets) lower.insert(lower.end(), tops(set).begin(), tops(set).end());
      known = unite(std::move(lower), depth + 1);
      size_ += std::ssize(sets);
    }
    top.below = known;
  }
  return name(std::move(merged));
}

Stacks StackStore::copy(const StackStore& other, Stacks stacks) {
  // A set is named after all that lies below it, so neither pass needs recursion.
  std::vector<Stacks> renamed(std::max(stacks, bottom) + 1, none);
  renamed[stacks] = renamed[bottom] = bottom;
  for (Stacks set = stacks; set > bottom; --set) {
    if (renamed[set] == none) continue;
    for (const Frame& frame : other.tops(set)) renamed[frame.below] = bottom;
  }
  renamed[none] = none;
  for (Stacks set = bottom + 1; set <= stacks; ++set) {
    if (renamed[set] == none) continue;
    std::vector<Frame> frames = other.tops(set);
    for (Frame& frame : frames) frame.below = renamed[frame.below];
    renamed[set] = name(std::move(frames));
  }
  allowance_ = other.allowance_;
  return renamed[stacks];
}

void StackStore::spend(size_t units) {
  allowance_ -= static_cast<int64_t>(units);
  if (allowance_ < 0) fail_as_ambiguous();
}

void StackStore::replenish() {
  allowance_ = std::min(allowance_ + most_allowance / 16, most_allowance);
}

}  // namespace sprat::grammars
