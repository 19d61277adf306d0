#include "sprat/text/tokenizer/old_models.h"

#include <array>

#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/pattern.h"

namespace sprat::tokenization {
namespace {

class LongestMatch final : public WordModel {
 public:
  explicit LongestMatch(const Vocabulary& vocabulary) {
    for (Token id = 0; id < vocabulary.size(); ++id) {
      const std::string_view name = vocabulary.name(id);
      if (!name.empty()) longest_[slot_of(name)] = std::max(longest_[slot_of(name)], name.size());
    }
  }

  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Token>& tokens) const override {
    while (!word.empty()) {
      std::string_view start = word.substr(0, longest_[slot_of(word)]);
      while (!start.empty() && !vocabulary.find(start)) start.remove_suffix(1);
      if (!start.empty()) tokens.push_back(*vocabulary.find(start));
      word.remove_prefix(std::max(start.size(), first_character(word).size()));
    }
  }

 private:
  size_t slot_of(std::string_view text) const {
    return code_of(first_character(text)) % longest_.size();
  }

  std::array<size_t, 512> longest_ = {};  // in bytes, by the first character
};

// It meant to follow GPT-2's pattern. But the character that ends a run starts the next word
// whatever follows it, the last one of a text joins the word before, and a contraction of three
// characters needs only one of its letters to be right.
class OldFalconWords final : public WordModel {
 public:
  OldFalconWords(std::vector<AddedToken> markers, std::unique_ptr<WordModel> merging)
      : markers_(std::move(markers)),
        finder_(markers_, /*normalized=*/false),
        merging_(std::move(merging)) {}

  void encode(std::string_view text, const Vocabulary& vocabulary,
              std::vector<Token>& tokens) const override {
    finder_.split({text}, /*parse_special=*/true, tokens, [&](Span part) {
      const bool ends_text = part.text.end() == text.end();
      for (const std::string_view word : words_of(part.text, ends_text)) {
        merging_->encode(to_byte_alphabet(word), vocabulary, tokens);
      }
    });
  }

 private:
  enum class Kind : uint8_t { other, letter, digit, space, undecided };

  // For each byte and for the end, the kind of its character.
  std::vector<Kind> kinds_of(std::string_view text) const {
    std::vector<Kind> kinds(text.size() + 1, Kind::other);
    for (const auto& run : runs_) {
      run.first.for_each_match(text, [&](size_t begin, size_t end) {
        std::fill_n(&kinds[begin], end - begin, run.second);
      });
    }
    return kinds;
  }

  // In bytes; 0 unless the text starts with one.
  static size_t contraction_size(std::string_view text) {
    if (text.size() < 2 || text.front() != '\'') return 0;
    if (std::string_view("stmd").find(text[1]) != text.npos) return 2;
    const size_t third = 1 + first_character(text.substr(1)).size();
    if (third == text.size()) return 0;
    const bool fits = std::string_view("rvl").find(text[1]) != text.npos || text[third] == 'e' ||
                      text[third] == 'l';
    return fits ? third + first_character(text.substr(third)).size() : 0;
  }

  std::vector<std::string_view> words_of(std::string_view text, bool ends_text) const {
    const std::vector<Kind> kinds = kinds_of(text);
    std::vector<std::string_view> words;
    size_t begin = 0;
    const auto cut = [&](size_t end) {
      if (begin < end) words.push_back(text.substr(begin, end - begin));
      begin = end;
    };
    Kind run = Kind::undecided;
    for (size_t at = 0, next = 0; at < text.size(); at = next) {
      if (const size_t size = contraction_size(text.substr(at))) {
        cut(at);
        cut(next = at + size);
        continue;
      }
      next = at + first_character(text.substr(at)).size();
      const bool was_undecided = run == Kind::undecided;
      if (was_undecided) run = kinds[at == begin && text[at] == ' ' ? next : at];
      const bool ends_run =
          run == Kind::space ? kinds[next] != Kind::space : !was_undecided && kinds[at] != run;
      if (!ends_run || (ends_text && next == text.size())) continue;
      cut(at);
      run = Kind::undecided;
    }
    cut(text.size());
    return words;
  }

  std::array<std::pair<Pattern, Kind>, 3> runs_ = {{{Pattern::regex(R"(\p{L}+)"), Kind::letter},
                                                    {Pattern::regex(R"(\p{N}+)"), Kind::digit},
                                                    {Pattern::regex(R"(\s+)"), Kind::space}}};
  std::vector<AddedToken> markers_;
  AddedTokenFinder finder_;
  std::unique_ptr<WordModel> merging_;
};

}  // namespace

std::unique_ptr<WordModel> longest_match(const Vocabulary& vocabulary) {
  return std::make_unique<LongestMatch>(vocabulary);
}

std::unique_ptr<WordModel> old_falcon_words(std::vector<AddedToken> markers,
                                            std::unique_ptr<WordModel> merging) {
  return std::make_unique<OldFalconWords>(std::move(markers), std::move(merging));
}

}  // namespace sprat::tokenization
