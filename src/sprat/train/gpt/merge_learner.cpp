// Each pair knows where it occurs, so a merge costs only as much as it changes, however long the
// words are.
#include "sprat/train/gpt/merge_learner.h"

#include <algorithm>
#include <array>
#include <queue>

#include "sprat/text/tokenizer/characters.h"

namespace sprat::train {
namespace {

class MergeLearner {
 public:
  explicit MergeLearner(const WordCounts& words) {
    const auto spelled = [](int byte) {
      return tokenization::to_byte_alphabet(std::string(1, static_cast<char>(byte)));
    };
    std::array<Token, 256> of_byte = {};
    std::vector<std::string> alphabet(of_byte.size());
    for (int byte = 0; byte < 256; ++byte) alphabet[byte] = spelled(byte);
    std::ranges::sort(alphabet);
    for (const std::string& name : alphabet) token_named(name);
    for (int byte = 0; byte < 256; ++byte) of_byte[byte] = token_named(spelled(byte));

    for (const auto& [word, count] : words) {
      for (int64_t i = 0; i < std::ssize(word); ++i) {
        const int64_t at = std::ssize(symbols_);
        symbols_.push_back({of_byte[static_cast<uint8_t>(word[i])], count, i > 0 ? at - 1 : none,
                            i + 1 < std::ssize(word) ? at + 1 : none});
        if (i > 0) add_pair_at(at - 1);
      }
    }
  }

  LearnedMerges learn(int64_t most_tokens) {
    while (std::ssize(learned_.tokens) < most_tokens) {
      for (const Pair pair : std::exchange(risen_, {})) queue_.push({pairs_[pair].count, ~pair});
      if (queue_.empty() || queue_.top().first < 2) break;
      const auto [queued_count, inverted] = queue_.top();
      queue_.pop();
      // A count that has fallen is corrected only when it comes to the top.
      if (const int64_t count = pairs_[~inverted].count; count == queued_count) {
        merge(~inverted);
      } else if (count < queued_count) {
        queue_.emplace(count, inverted);
      }
    }
    return std::move(learned_);
  }

 private:
  using Pair = uint64_t;  // the left token in the upper half
  static constexpr int64_t none = -1;

  struct Symbol {
    Token token;
    int64_t weight;  // how often its word occurs
    int64_t previous;
    int64_t next;  // none too once the symbol is part of its left neighbour
  };

  struct Occurrences {
    int64_t count = 0;
    std::vector<int64_t> places;  // of the left symbol; some no longer hold the pair
    int64_t last_risen = -1;      // the number of merges at that time
  };

  Token token_named(const std::string& name) {
    const auto [found, is_new] = ids_.emplace(name, static_cast<Token>(learned_.tokens.size()));
    if (is_new) learned_.tokens.push_back(name);
    return found->second;
  }

  Pair pair_at(int64_t at) const {
    return static_cast<Pair>(symbols_[at].token) << 32 | symbols_[symbols_[at].next].token;
  }

  void add_pair_at(int64_t at) {
    if (at == none || symbols_[at].next == none) return;
    Occurrences& occurrences = pairs_[pair_at(at)];
    occurrences.count += symbols_[at].weight;
    occurrences.places.push_back(at);
    const int64_t now = std::ssize(learned_.merges);
    if (std::exchange(occurrences.last_risen, now) != now) risen_.push_back(pair_at(at));
  }

  void remove_pair_at(int64_t at) {
    if (at != none && symbols_[at].next != none) pairs_[pair_at(at)].count -= symbols_[at].weight;
  }

  void merge(Pair pair) {
    const auto [left, right] =
        learned_.merges.emplace_back(static_cast<Token>(pair >> 32), static_cast<Token>(pair));
    const Token joined = token_named(learned_.tokens[left] + learned_.tokens[right]);
    std::vector<int64_t> places = std::exchange(pairs_[pair].places, {});
    std::ranges::sort(places);  // where they overlap, as in "aaa", the first one merges
    for (const int64_t at : places) {
      Symbol& symbol = symbols_[at];
      if (symbol.next == none || pair_at(at) != pair) continue;
      for (const int64_t start : {symbol.previous, at, symbol.next}) remove_pair_at(start);
      symbol.token = joined;
      symbol.next = std::exchange(symbols_[symbol.next].next, none);
      if (symbol.next != none) symbols_[symbol.next].previous = at;
      for (const int64_t start : {symbol.previous, at}) add_pair_at(start);
    }
  }

  LearnedMerges learned_;
  std::unordered_map<std::string, Token> ids_;
  std::vector<Symbol> symbols_;
  std::unordered_map<Pair, Occurrences> pairs_;
  std::vector<Pair> risen_;
  // A count, and the pair with its bits inverted so that the lowest comes first.
  std::priority_queue<std::pair<int64_t, Pair>> queue_;
};

}  // namespace

LearnedMerges learn_merges(const WordCounts& words, int64_t most_tokens) {
  return MergeLearner(words).learn(most_tokens);
}

}  // namespace sprat::train
