#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/base/token.h"

namespace sprat {

class GgufFile;

struct EncodeOptions {
  /// Whether to add the tokens that the model expects around a text, such as BOS.
  bool add_special = true;
  /// Whether the name of a special token in the text stands for that token.
  bool parse_special = true;
};

/// What an encoder reads: tokens, each with the type that says which text of a pair it is from.
struct TypedTokens {
  std::vector<Token> tokens;
  std::vector<int32_t> types;
};

/// Turns text into a model's tokens and back. Copies share their tables, and any number of threads
/// may use one at once.
class Tokenizer {
 public:
  /// Reads tokenizer.json, or else tokenizer.model, vocab.json with merges.txt, or vocab.txt.
  static Tokenizer from_folder(const std::string& folder);
  /// From the text of a tokenizer.json alone, which `source` names in errors.
  static Tokenizer from_json(std::string_view text, const std::string& source);
  /// Keeps no reference to the file.
  static Tokenizer from_gguf(const GgufFile& file);

  /// Throws unless `text` is UTF-8.
  std::vector<Token> encode(std::string_view text, EncodeOptions options = {}) const;
  /// Add the special tokens to one text, or to a pair, that was encoded without them.
  TypedTokens frame(std::span<const Token> text) const;
  TypedTokens frame(std::span<const Token> first, std::span<const Token> second) const;
  /// Keeps special tokens, and is always valid UTF-8. Ids with no token, which the padding of a
  /// model's output can give, add nothing.
  std::string decode(std::span<const Token> tokens) const;

  /// The bytes that one token adds to running text, which may be part of a character. With
  /// `starts_text`, without the space that decode() strips from the start of a text.
  std::string_view piece(Token token, bool starts_text = false) const;
  /// The token as the vocabulary spells it, such as "Ġthe" or "<s>". Empty if there is none.
  std::string_view name(Token token) const;
  std::optional<Token> find(std::string_view name) const;
  /// Whether it is a control token, which users are not shown.
  bool is_special(Token token) const;
  /// The highest id, plus one.
  int64_t size() const;

  std::optional<Token> bos() const;
  std::optional<Token> eos() const;
  /// EOS and, for GGUF, the tokens that end a turn.
  std::vector<Token> end_tokens() const;

  /// What had to be guessed because the files do not say, one line each, for the user to see.
  const std::vector<std::string>& warnings() const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace sprat
