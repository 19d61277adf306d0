#include "sprat/text/tokenizer.h"

#include <algorithm>
#include <unordered_map>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/readers.h"

namespace sprat {

using namespace tokenization;

struct Tokenizer::State {
  explicit State(Pipeline description);

  /// What the decoders are given for a token.
  std::string_view spelling(Token token) const {
    const auto added = added_by_id.find(token);
    return added == added_by_id.end() ? pipeline.vocabulary.name(token) : added->second->spelling;
  }
  bool has(Token token) const { return token >= 0 && token < pipeline.vocabulary.size(); }

  Pipeline pipeline;
  AddedTokenFinder in_raw_text;
  AddedTokenFinder in_normalized_text;
  std::unordered_map<Token, const AddedToken*> added_by_id;
  StringList pieces;
  StringList opening_pieces;
};

Tokenizer::State::State(Pipeline description)
    : pipeline(std::move(description)),
      in_raw_text(pipeline.added_tokens, /*normalized=*/false),
      in_normalized_text(pipeline.added_tokens, /*normalized=*/true) {
  for (const AddedToken& token : pipeline.added_tokens) added_by_id[token.id] = &token;
  for (Token token = 0; has(token); ++token) {
    const std::string_view text = spelling(token);
    pieces.push_back(text.empty() ? "" : decode_piece(pipeline.decoders, text, false));
    opening_pieces.push_back(text.empty() ? "" : decode_piece(pipeline.decoders, text, true));
  }
}

Tokenizer::Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Tokenizer Tokenizer::from_folder(const std::string& folder) {
  return Tokenizer(std::make_shared<State>(read_folder(folder)));
}

Tokenizer Tokenizer::from_json(std::string_view text, const std::string& source) {
  return Tokenizer(std::make_shared<State>(read_tokenizer_json(text, source)));
}

Tokenizer Tokenizer::from_gguf(const GgufFile& file) {
  return Tokenizer(std::make_shared<State>(read_gguf(file)));
}

std::vector<Token> Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  if (const size_t at = find_invalid_utf8(text); at != std::string_view::npos) {
    fail(Fault::argument, "the text is not UTF-8 (byte 0x{:02X} at offset {}); convert it to UTF-8",
         static_cast<unsigned char>(text[at]), at);
  }
  const Pipeline& pipeline = state_->pipeline;
  if (text.empty() && pipeline.for_empty_text) return {*pipeline.for_empty_text};
  std::vector<Token> tokens;
  if (options.add_special) tokens = pipeline.before_text;

  const SpanSink encode_word = [&](Span word) {
    pipeline.model->encode(word.text, pipeline.vocabulary, tokens);
  };
  const SpanSink encode_normalized = [&](Span span) {
    pre_tokenize(pipeline.pre_tokenizers, span, encode_word);
  };
  state_->in_raw_text.split({text, true}, options.parse_special, tokens, [&](Span raw) {
    const Text normalized = normalize(pipeline.normalizers, raw);
    state_->in_normalized_text.split({normalized.text, normalized.starts_text},
                                     options.parse_special, tokens, encode_normalized);
  });

  if (options.add_special) {
    tokens.insert(tokens.end(), pipeline.after_text.begin(), pipeline.after_text.end());
  }
  return tokens;
}

TypedTokens Tokenizer::frame(std::span<const Token> text) const {
  const Pipeline& pipeline = state_->pipeline;
  TypedTokens framed = {.tokens = pipeline.before_text};
  framed.tokens.insert(framed.tokens.end(), text.begin(), text.end());
  framed.tokens.insert(framed.tokens.end(), pipeline.after_text.begin(), pipeline.after_text.end());
  framed.types.resize(framed.tokens.size());
  return framed;
}

TypedTokens Tokenizer::frame(std::span<const Token> first, std::span<const Token> second) const {
  TypedTokens framed;
  for (const PairPart& part : state_->pipeline.pair) {
    const std::span<const Token> tokens = part.token == PairPart::first_text ? first
                                          : part.token == PairPart::second_text
                                              ? second
                                              : std::span(&part.token, 1);
    framed.tokens.insert(framed.tokens.end(), tokens.begin(), tokens.end());
    framed.types.resize(framed.tokens.size(), part.type);
  }
  return framed;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  std::vector<std::string> parts;
  parts.reserve(tokens.size());
  for (const Token token : tokens) {
    if (const auto text = state_->spelling(token); !text.empty()) parts.emplace_back(text);
  }
  return decode_text(state_->pipeline.decoders, std::move(parts));
}

std::string_view Tokenizer::piece(Token token, bool starts_text) const {
  if (!state_->has(token)) return {};
  return (starts_text ? state_->opening_pieces : state_->pieces)[token];
}

std::string_view Tokenizer::name(Token token) const {
  return state_->pipeline.vocabulary.name(token);
}

std::optional<Token> Tokenizer::find(std::string_view name) const {
  return state_->pipeline.vocabulary.find(name);
}

bool Tokenizer::is_special(Token token) const {
  const auto added = state_->added_by_id.find(token);
  return added != state_->added_by_id.end() && added->second->special;
}

int64_t Tokenizer::size() const { return state_->pipeline.vocabulary.size(); }
std::optional<Token> Tokenizer::bos() const { return state_->pipeline.bos; }
std::optional<Token> Tokenizer::eos() const { return state_->pipeline.eos; }

std::vector<Token> Tokenizer::end_tokens() const {
  std::vector<Token> tokens;
  if (eos()) tokens.push_back(*eos());
  for (const Token token : state_->pipeline.turn_ends) {
    if (std::find(tokens.begin(), tokens.end(), token) == tokens.end()) tokens.push_back(token);
  }
  return tokens;
}

const std::vector<std::string>& Tokenizer::warnings() const { return state_->pipeline.warnings; }

}  // namespace sprat
