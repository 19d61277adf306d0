#include "sprat/text/grammar/recognizer.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace sprat::grammars {

Recognizer::Recognizer(const Node& root) : root_(root) { state_of(StackStore::none); }

Recognizer::State Recognizer::start() {
  pending_ = {{&root_, 0, StackStore::bottom}};
  return settle();
}

Recognizer::State Recognizer::read(State state, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size() && state != dead; ++at) state = step(state, bytes[at]);
  return state;
}

Recognizer::State Recognizer::read_special(State state, std::string_view piece) {
  return piece.empty() ? dead : advance(state, piece, /*special=*/true);
}

Recognizer::State Recognizer::learn_step(State state, uint8_t byte) {
  const char letter = static_cast<char>(byte);
  const State next = advance(state, {&letter, 1}, /*special=*/false);
  steps_[state * 256 + byte] = next;
  return next;
}

// All of `bytes` must fall within one leaf.
Recognizer::State Recognizer::advance(State state, std::string_view bytes, bool special) {
  pending_.clear();
  store_.spend(tops(state).size());
  for (Frame frame : tops(state)) {
    if (frame.node == nullptr) continue;
    const Scanner& scanner = *frame.node->scanner;
    if (special && !scanner.takes_special_tokens()) continue;
    for (size_t at = 0; at < bytes.size() && frame.place != Scanner::stuck; ++at) {
      frame.place = scanner.step(frame.place, bytes[at]);
    }
    if (frame.place != Scanner::stuck) pending_.push_back(frame);
  }
  return pending_.empty() ? dead : settle();
}

// Follows the pending frames until each has a leaf on top, or is at the bottom.
Recognizer::State Recognizer::settle() {
  std::vector<Frame> leaves;
  std::unordered_set<Frame, FrameHash> seen;
  while (!pending_.empty()) {
    const Frame frame = pending_.back();
    pending_.pop_back();
    store_.spend(4);
    if (seen.insert(frame).second) expand(frame, leaves);
  }
  return state_of(store_.unite(std::move(leaves)));
}

void Recognizer::expand(const Frame& frame, std::vector<Frame>& leaves) {
  if (frame.node == nullptr) return leaves.push_back(frame);
  const Node& node = *frame.node;
  const auto done = static_cast<int64_t>(frame.place);
  const auto leave = [&] {
    const std::vector<Frame>& callers = store_.tops(frame.below);
    pending_.insert(pending_.end(), callers.begin(), callers.end());
  };
  const auto enter = [&](const Node* part, uint64_t resume_at) {
    pending_.push_back({part, 0, store_.unite({{&node, resume_at, frame.below}})});
  };
  switch (node.kind) {
    case Node::Kind::leaf:
      leaves.push_back(frame);
      if (node.scanner->accepts(frame.place)) leave();
      break;
    case Node::Kind::sequence:
      if (node.parts.empty()) return leave();
      if (done + 1 < std::ssize(node.parts)) return enter(node.parts[done], done + 1);
      pending_.push_back({node.parts.back(), 0, frame.below});  // nothing is left to come back to
      break;
    case Node::Kind::choice:
      for (const Node* option : node.parts) pending_.push_back({option, 0, frame.below});
      break;
    case Node::Kind::repeat:
      if (done >= node.counts.least) leave();
      if (done < node.counts.most) enter(node.parts.front(), node.counts.next(done));
      break;
  }
}

Recognizer::State Recognizer::state_of(Stacks stacks) {
  const auto [entry, is_new] = states_.try_emplace(stacks, stacks_.size());
  if (is_new) {
    store_.spend(64);
    stacks_.push_back(stacks);
    const auto row = steps_.insert(steps_.end(), 256, dead);
    for (const Frame& frame : store_.tops(stacks)) {
      if (frame.node == nullptr) continue;
      const auto [first, end] = frame.node->scanner->next_bytes(frame.place);
      std::fill(row + first, row + end, unknown);
    }
  }
  return entry->second;
}

bool Recognizer::is_complete(State state) const {
  return std::ranges::any_of(tops(state), [](const Frame& frame) { return !frame.node; });
}

bool Recognizer::can_continue(State state) {
  for (int byte = 0; byte < 256; ++byte) {
    if (step(state, byte) != dead) return true;
  }
  return false;
}

bool Recognizer::takes_special_tokens(State state) const {
  return std::ranges::any_of(tops(state), [](const Frame& frame) {
    return frame.node && frame.node->scanner->takes_special_tokens();
  });
}

int64_t Recognizer::plain_room(State state) const {
  int64_t room = 0;
  for (const Frame& frame : tops(state)) {
    if (frame.node) room = std::max(room, frame.node->scanner->plain_room(frame.place));
  }
  return room;
}

bool Recognizer::renew(State& kept) {
  constexpr size_t most_states = 8192;
  constexpr int64_t most_new_frames = 100'000;
  store_.replenish();
  if (stacks_.size() < most_states && store_.size() < kept_frames_ + most_new_frames) return false;

  const StackStore old = std::exchange(store_, {});
  const Stacks stacks = store_.copy(old, stacks_[kept]);
  kept_frames_ = store_.size();
  stacks_.clear();
  states_.clear();
  steps_.clear();
  state_of(StackStore::none);
  kept = state_of(stacks);
  return true;
}

}  // namespace sprat::grammars
