#include "sprat/text/tokenizer/derived_merges.h"

#include <string_view>
#include <unordered_map>

namespace sprat::tokenization {
namespace {

using TokenPair = std::pair<Token, Token>;

class MergeDeriver {
 public:
  explicit MergeDeriver(std::span<const std::string> tokens) {
    for (Token id = 0; id < std::ssize(tokens); ++id) ids_.emplace(tokens[id], id);
  }

  /// To be called in the order of the ids.
  std::optional<TokenPair> parts_of(std::string_view text, Token id) {
    if (text.size() < 2 || ids_.at(text) != id) return std::nullopt;
    const std::vector<Token> parts = merged(text);
    const auto pair = parts.size() == 2 ? TokenPair(parts[0], parts[1]) : any_halves(text);
    if (pair) results_[key_of(pair->first, pair->second)] = id;
    return pair;
  }

 private:
  static uint64_t key_of(uint64_t left, uint64_t right) { return left << 32 | right; }

  // Empty if a byte has no token.
  std::vector<Token> merged(std::string_view text) const {
    std::vector<Token> parts;
    for (size_t i = 0; i < text.size(); ++i) {
      const auto byte = ids_.find(text.substr(i, 1));
      if (byte == ids_.end()) return {};
      parts.push_back(byte->second);
    }
    while (true) {
      std::optional<std::pair<Token, int64_t>> first;  // the result, and where
      for (int64_t i = 0; i + 1 < std::ssize(parts); ++i) {
        const auto merge = results_.find(key_of(parts[i], parts[i + 1]));
        if (merge != results_.end() && (!first || merge->second < first->first)) {
          first.emplace(merge->second, i);
        }
      }
      if (!first) return parts;
      parts[first->second] = first->first;
      parts.erase(parts.begin() + first->second + 1);
    }
  }

  // For a vocabulary that has lost some tokens, or their order.
  std::optional<TokenPair> any_halves(std::string_view text) const {
    for (size_t cut = 1; cut < text.size(); ++cut) {
      const auto left = ids_.find(text.substr(0, cut));
      const auto right = left == ids_.end() ? left : ids_.find(text.substr(cut));
      if (right != ids_.end()) return TokenPair(left->second, right->second);
    }
    return std::nullopt;
  }

  std::unordered_map<std::string_view, Token> ids_;  // the first, of equal tokens
  std::unordered_map<uint64_t, Token> results_;
};

}  // namespace

std::vector<std::optional<TokenPair>> derive_merges(std::span<const std::string> tokens) {
  MergeDeriver deriver(tokens);
  std::vector<std::optional<TokenPair>> merges(tokens.size());
  for (Token id = 0; id < std::ssize(tokens); ++id) merges[id] = deriver.parts_of(tokens[id], id);
  return merges;
}

}  // namespace sprat::tokenization
