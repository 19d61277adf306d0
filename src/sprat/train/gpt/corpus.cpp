#include "sprat/train/gpt/corpus.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::train {
namespace {

constexpr double most_held_out_bytes = 1e6;
constexpr size_t piece_bytes = 64 << 10;

std::string read_plain_text(const std::string& path) {
  const std::string bytes = read_file(path);
  const std::string_view given = utf8_text(bytes, path);
  if (given.find('\0') != given.npos) {
    fail(Fault::file, "{} holds zero bytes, as UTF-16 and binary files do; save it as UTF-8 text",
         path);
  }
  if (given.empty()) fail(Fault::file, "{} is empty; give a file of text", path);
  std::string text;
  text.reserve(given.size());
  for (char previous = 0; const char letter : given) {
    if (letter != '\n' || previous != '\r') text += letter == '\r' ? '\n' : letter;
    previous = letter;
  }
  return text;
}

size_t start_of_held_out(std::string_view text, std::optional<double> share) {
  const auto size = static_cast<double>(text.size());
  auto at = static_cast<size_t>(size -
                                (share ? *share * size : std::min(size / 10, most_held_out_bytes)));
  while (at < text.size() && tokenization::is_continuation(text[at])) ++at;
  const size_t last_end = text.rfind(end_of_text, at);
  return last_end != text.npos ? std::max(at, last_end + end_of_text.size()) : at;
}

// No token spans the place where white space follows a word, so a cut there changes none.
std::vector<std::string_view> pieces_of(std::string_view text) {
  const auto is_cut = [](char before, char after) {
    return before > ' ' && before <= '~' && (after == ' ' || after == '\n');
  };
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    size_t end = std::min(piece_bytes, text.size());
    while (end < text.size() && !is_cut(text[end - 1], text[end])) ++end;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return pieces;
}

std::vector<Token> tokens_of(const Tokenizer& tokenizer, std::string_view text) {
  const std::vector<std::string_view> pieces = pieces_of(text);
  std::vector<std::vector<Token>> parts(pieces.size());
  parallel_for(std::ssize(pieces), [&](int64_t i) { parts[i] = tokenizer.encode(pieces[i]); });
  size_t count = 0;
  for (const std::vector<Token>& part : parts) count += part.size();
  std::vector<Token> tokens;
  tokens.reserve(count);
  for (std::vector<Token>& part : parts) {
    tokens.insert(tokens.end(), part.begin(), part.end());
    part = std::vector<Token>();
  }
  return tokens;
}

}  // namespace

Corpus read_corpus(const std::string& path, const CorpusOptions& options) {
  const std::string text = read_plain_text(path);
  const std::string other = options.valid_file ? read_plain_text(*options.valid_file) : "";
  const size_t cut = options.valid_file ? text.size() : start_of_held_out(text, options.held_out);
  const std::string_view parts[] = {
      std::string_view(text).substr(0, cut),
      options.valid_file ? std::string_view(other) : std::string_view(text).substr(cut)};

  Corpus corpus = {.tokenizer = options.bpe_tokens
                                    ? learn_bpe_tokenizer(parts[0], *options.bpe_tokens)
                                    : character_tokenizer(parts)};
  const Tokenizer tokenizer = Tokenizer::from_json(corpus.tokenizer.json, "the new tokenizer");
  corpus.vocabulary_size = tokenizer.size();
  corpus.end_token = *tokenizer.find(end_of_text);
  corpus.training = tokens_of(tokenizer, parts[0]);
  corpus.validation = tokens_of(tokenizer, parts[1]);
  for (size_t i = 1; i < corpus.validation.size(); ++i) {
    const Token token = corpus.validation[i];
    const std::string_view piece = tokenizer.piece(token);
    corpus.predicted_characters +=
        tokenizer.is_special(token)
            ? 1
            : std::ssize(piece) - std::ranges::count_if(piece, tokenization::is_continuation);
  }
  return corpus;
}

}  // namespace sprat::train
