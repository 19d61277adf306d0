#include "sprat/text/tokenizer/added_tokens.h"

#include <map>

#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/pattern.h"

namespace sprat::tokenization {
namespace {

bool is_word_character(std::string_view character) {
  static const Pattern word = Pattern::regex(R"([\w\x{200C}\x{200D}])");
  return word.replace_all(character, "").empty();
}

bool touches_word(std::string_view text, size_t begin, size_t end) {
  return (begin > 0 && is_word_character(last_character(text.substr(0, begin)))) ||
         (end < text.size() && is_word_character(first_character(text.substr(end))));
}

size_t skip_space_left(std::string_view text, size_t at, size_t limit) {
  while (at > limit) {
    const std::string_view character = last_character(text.substr(0, at));
    if (!is_white_space(code_of(character))) break;
    at -= character.size();
  }
  return std::max(at, limit);
}

size_t skip_space_right(std::string_view text, size_t at) {
  while (at < text.size()) {
    const std::string_view character = first_character(text.substr(at));
    if (!is_white_space(code_of(character))) break;
    at += character.size();
  }
  return at;
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::span<const AddedToken> tokens, bool normalized) {
  std::map<std::string_view, const AddedToken*> by_content;
  for (const AddedToken& token : tokens) {
    // Content that is not UTF-8 could only match by cutting a character in two.
    if (token.content.empty() || find_invalid_utf8(token.content) != std::string::npos) continue;
    if (token.normalized == normalized) by_content[token.content] = &token;
  }
  for (const auto& [content, token] : by_content) {
    sorted_.push_back(token);
    first_bytes_.set(static_cast<unsigned char>(content.front()));
  }
}

// Each byte narrows the sorted candidates, and one that ends there is the first of them.
const AddedToken* AddedTokenFinder::longest_prefix(std::string_view text) const {
  const AddedToken* longest = nullptr;
  auto first = sorted_.begin();
  auto last = sorted_.end();
  for (size_t depth = 0; depth < text.size() && first != last; ++depth) {
    const auto order = [&](const AddedToken* token) {
      return static_cast<uint8_t>(token->content[depth]) - static_cast<uint8_t>(text[depth]);
    };
    first = std::partition_point(first, last, [&](auto* token) { return order(token) < 0; });
    last = std::partition_point(first, last, [&](auto* token) { return order(token) == 0; });
    if (first != last && (*first)->content.size() == depth + 1) longest = *first++;
  }
  return longest;
}

void AddedTokenFinder::split(Span span, bool parse_special, std::vector<Token>& tokens,
                             const SpanSink& between) const {
  const std::string_view text = span.text;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const bool may_start = first_bytes_[static_cast<unsigned char>(text[at])];
    const AddedToken* token = may_start ? longest_prefix(text.substr(at)) : nullptr;
    if (token == nullptr) {
      ++at;
      continue;
    }
    size_t begin = at;
    size_t end = at += token->content.size();
    if (token->special && !parse_special) continue;
    if (token->single_word && touches_word(text, begin, end)) continue;
    if (token->strips_left) begin = skip_space_left(text, begin, done);
    if (token->strips_right) end = skip_space_right(text, std::max(end, done));
    if (done < begin) between(span.slice(done, begin));
    if (begin < end) tokens.push_back(token->id);
    done = end;
  }
  if (done < text.size()) between(span.slice(done, text.size()));
}

}  // namespace sprat::tokenization
