#include "sprat/text/tokenizer/bpe.h"

#include <array>
#include <bit>
#include <limits>
#include <memory_resource>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

constexpr Token no_token = -1;

struct Merge {
  Token left = no_token;
  Token right = no_token;
  Token result = no_token;
  uint32_t rank = 0;  // the lowest goes first
};

// Open addressing, at most half full. Of two merges for one pair, the later holds.
class MergeTable {
 public:
  explicit MergeTable(std::span<const Merge> merges)
      : slots_(std::bit_ceil(2 * merges.size() + 2)), shift_(std::countl_zero(slots_.size()) + 1) {
    for (const Merge& merge : merges) slots_[slot_of(merge.left, merge.right)] = merge;
  }

  const Merge* find(Token left, Token right) const {
    const Merge& merge = slots_[slot_of(left, right)];
    return merge.result == no_token ? nullptr : &merge;
  }

 private:
  size_t slot_of(Token left, Token right) const {
    const uint64_t pair = static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
    for (size_t at = pair * 0x9E3779B97F4A7C15 >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Merge& slot = slots_[at];
      if (slot.result == no_token || (slot.left == left && slot.right == right)) return at;
    }
  }

  std::vector<Merge> slots_;
  int shift_;
};

// Merges `word` in place and returns its new length. A linked list and a heap of candidates make
// that n log n, which matters because a whole text may be one word.
size_t merge_word(std::span<Token> word, const MergeTable& merges) {
  struct Link {
    int32_t previous;
    int32_t next;
    const Merge* with_next;
  };
  std::array<std::byte, 2048> usual_room;
  std::pmr::monotonic_buffer_resource memory(usual_room.data(), usual_room.size());
  std::pmr::vector<Link> links(word.size(), &memory);
  std::pmr::vector<uint64_t> candidates(&memory);  // rank, then position
  candidates.reserve(word.size());

  const auto size = static_cast<int32_t>(word.size());
  const auto consider = [&](int32_t at) {
    Link& link = links[at];
    link.with_next = link.next < size ? merges.find(word[at], word[link.next]) : nullptr;
    if (link.with_next == nullptr) return;
    candidates.push_back(uint64_t{link.with_next->rank} << 32 | static_cast<uint32_t>(at));
    std::push_heap(candidates.begin(), candidates.end(), std::greater());
  };
  for (int32_t at = 0; at < size; ++at) {
    links[at] = {at - 1, at + 1, nullptr};
    consider(at);
  }
  while (!candidates.empty()) {
    std::pop_heap(candidates.begin(), candidates.end(), std::greater());
    const auto rank = static_cast<uint32_t>(candidates.back() >> 32);
    const auto at = static_cast<int32_t>(candidates.back());
    candidates.pop_back();
    Link& link = links[at];
    if (link.with_next == nullptr || link.with_next->rank != rank) continue;  // overtaken
    word[at] = link.with_next->result;
    links[link.next].with_next = nullptr;
    link.next = links[link.next].next;
    if (link.next < size) links[link.next].previous = at;
    consider(at);
    if (link.previous >= 0) consider(link.previous);
  }
  size_t kept = 0;
  for (int32_t at = 0; at < size; at = links[at].next) word[kept++] = word[at];
  return kept;
}

class Bpe final : public WordModel {
 public:
  Bpe(const Vocabulary& vocabulary, std::span<const Merge> merges, BpeOptions options)
      : options_(std::move(options)), merges_(merges) {
    for (char32_t code = 0; code < common_characters_.size(); ++code) {
      std::string character;
      append_character(character, code);
      common_characters_[code] = vocabulary.find_ordinary(character).value_or(no_token);
    }
    for (size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
      byte_tokens_[byte] = vocabulary.find(byte_token_name(byte)).value_or(no_token);
    }
  }

  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Token>& tokens) const override {
    if (options_.ignore_merges) {
      if (const auto whole = vocabulary.find_ordinary(word)) return tokens.push_back(*whole);
    }
    const size_t start = tokens.size();
    append_characters(word, vocabulary, tokens);
    if (tokens.size() - start >= std::numeric_limits<int32_t>::max()) {
      fail(Fault::argument, "the text has a word of {} bytes; encode it in parts", word.size());
    }
    tokens.resize(start + merge_word(std::span(tokens).subspan(start), merges_));
  }

 private:
  void append_characters(std::string_view word, const Vocabulary& vocabulary,
                         std::vector<Token>& tokens) const {
    const bool has_marks = !options_.continuing_prefix.empty() || !options_.word_suffix.empty();
    std::string marked;
    bool after_unknown = false;
    for (size_t at = 0; at < word.size();) {
      std::string_view name = first_character(word.substr(at));
      const bool first = at == 0;
      at += name.size();
      if (has_marks) {
        marked.assign(first ? "" : options_.continuing_prefix).append(name);
        name = marked.append(at == word.size() ? options_.word_suffix : "");
      }
      const Token token = !has_marks && code_of(name) < common_characters_.size()
                              ? common_characters_[code_of(name)]
                              : vocabulary.find_ordinary(name).value_or(no_token);
      if (token != no_token) tokens.push_back(token);
      const bool known = token != no_token || append_bytes(name, tokens);
      if (!known && options_.unknown && !(after_unknown && options_.fuse_unknown)) {
        tokens.push_back(*options_.unknown);
      }
      after_unknown = !known;
    }
  }

  bool append_bytes(std::string_view name, std::vector<Token>& tokens) const {
    const auto has_token = [&](unsigned char byte) { return byte_tokens_[byte] != no_token; };
    if (!options_.byte_fallback || !std::all_of(name.begin(), name.end(), has_token)) return false;
    for (const unsigned char byte : name) tokens.push_back(byte_tokens_[byte]);
    return true;
  }

  BpeOptions options_;
  MergeTable merges_;
  std::array<Token, 512> common_characters_;  // covers the byte-level alphabet
  std::array<Token, 256> byte_tokens_;
};

// Equal scores share a rank, so that the leftmost pair goes first.
uint32_t rank_of_score(double score) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(score) + 0.0F);  // -0 becomes 0
  return bits >> 31 ? bits : ~bits & 0x7FFFFFFF;
}

}  // namespace

void MergeList::add_line(std::string_view line, std::string_view source) {
  const size_t space = line.find(' ', 1);
  if (space == line.npos) {
    fail(Fault::file, "{}: merge {} should be two tokens with a space between, not {}", source,
         size() + 1, json_quote(line.substr(0, 60)));
  }
  add(line.substr(0, space), line.substr(space + 1));
}

std::vector<std::string> MergeList::lines() const {
  std::vector<std::string> all(size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = formatted("{} {}", left(i), right(i));
  return all;
}

std::unique_ptr<WordModel> bpe_from_merges(const Vocabulary& vocabulary, const MergeList& merges,
                                           BpeOptions options, std::string_view source) {
  std::vector<Merge> resolved(merges.size());
  std::string joined;
  for (uint32_t rank = 0; rank < resolved.size(); ++rank) {
    const auto id_of = [&](std::string_view name) {
      if (const std::optional<Token> id = vocabulary.find(name)) return *id;
      fail(Fault::file, "{}: merge {} needs the token {}, which is not in the vocabulary", source,
           rank + 1, json_quote(name.substr(0, 60)));
    };
    const std::string_view left = merges.left(rank);
    const std::string_view right = merges.right(rank);
    joined.assign(left).append(right, std::min(options.continuing_prefix.size(), right.size()));
    resolved[rank] = {id_of(left), id_of(right), id_of(joined), rank};
  }
  return std::make_unique<Bpe>(vocabulary, resolved, std::move(options));
}

std::unique_ptr<WordModel> bpe_from_scores(const Vocabulary& vocabulary,
                                           std::span<const double> scores, BpeOptions options) {
  // Trying every cut takes time in the square of a token's length.
  constexpr size_t max_length = 8192;
  std::vector<Merge> merges;
  for (Token id = 0; id < std::ssize(scores); ++id) {
    const std::string_view name = vocabulary.name(id);
    if (vocabulary.find_ordinary(name) != id) continue;
    if (name.size() > max_length) {
      fail(Fault::file, "the tokenizer's token {} has {} bytes, and at most {} are allowed", id,
           name.size(), max_length);
    }
    for (size_t cut = 1; cut < name.size(); ++cut) {
      if (is_continuation(name[cut])) continue;
      const auto left = vocabulary.find_ordinary(name.substr(0, cut));
      const auto right = left ? vocabulary.find_ordinary(name.substr(cut)) : std::nullopt;
      if (right) merges.push_back({*left, *right, id, rank_of_score(scores[id])});
    }
  }
  return std::make_unique<Bpe>(vocabulary, merges, std::move(options));
}

}  // namespace sprat::tokenization
