#include "sprat/text/grammar/scanner.h"

#include <algorithm>
#include <bit>

#include "sprat/base/error.h"

namespace sprat::grammars {
namespace {

class WordsScanner final : public Scanner {
 public:
  WordsScanner(std::vector<std::string> words, bool special)
      : words_(std::move(words)), special_(special) {
    std::ranges::sort(words_);
    const auto too_long = [](const std::string& word) { return word.size() >= limit; };
    if (words_.size() >= limit || std::ranges::any_of(words_, too_long)) {
      fail(Fault::unsupported, "a grammar's literals must be shorter and fewer than {}", limit);
    }
  }

  State step(State state, uint8_t byte) const override {
    const auto place = std::bit_cast<Place>(state);
    const auto next_byte = [&](const std::string& word) { return byte_at(word, place.length); };
    const auto kept = std::ranges::equal_range(
        words_.begin() + place.before, words_.end() - place.after, int{byte}, {}, next_byte);
    if (kept.empty()) return stuck;
    return std::bit_cast<State>(Place{.before = static_cast<State>(kept.begin() - words_.begin()),
                                      .after = static_cast<State>(words_.end() - kept.end()),
                                      .length = place.length + State{1}});
  }

  bool accepts(State state) const override {
    const auto place = std::bit_cast<Place>(state);
    return words_[place.before].size() == place.length;
  }

  ByteRange next_bytes(State state) const override {
    const auto place = std::bit_cast<Place>(state);
    return {std::max(byte_at(words_[place.before], place.length), 0),
            byte_at(words_[words_.size() - 1 - place.after], place.length) + 1};
  }

  bool takes_special_tokens() const override { return special_; }

 private:
  static constexpr size_t limit = 1 << 21;
  // How many words lie on each side of those that start with the `length` bytes read.
  struct Place {
    State before : 21, after : 21, length : 22;
  };

  static int byte_at(const std::string& word, size_t at) {
    return at < word.size() ? static_cast<uint8_t>(word[at]) : -1;
  }

  std::vector<std::string> words_;
  bool special_;
};

// After a line feed, the state is one more than the column.
class WhiteSpaceScanner final : public Scanner {
 public:
  State step(State state, uint8_t byte) const override {
    if (state == 0) return byte == '\n' ? 1 : byte == ' ' ? full : stuck;
    if (byte != ' ' && byte != '\t') return stuck;
    state += byte == ' ' ? 1 : 4;
    return state <= full ? state : stuck;
  }

  bool accepts(State) const override { return true; }
  ByteRange next_bytes(State) const override { return {'\t', ' ' + 1}; }

 private:
  static constexpr State full = 1 + 40;
};

}  // namespace

std::unique_ptr<Scanner> literal_scanner(std::string_view text) {
  return std::make_unique<WordsScanner>(std::vector{std::string(text)}, /*special=*/true);
}

std::unique_ptr<Scanner> words_scanner(std::vector<std::string> words) {
  if (words.empty()) return nullptr;
  return std::make_unique<WordsScanner>(std::move(words), /*special=*/false);
}

std::unique_ptr<Scanner> white_space_scanner() { return std::make_unique<WhiteSpaceScanner>(); }

}  // namespace sprat::grammars
