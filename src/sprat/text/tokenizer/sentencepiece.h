// What tokenizer.model and GGUF share when they hold a SentencePiece vocabulary.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sprat/text/tokenizer/pipeline.h"

namespace sprat::tokenization {

/// The kinds of token, numbered as in both kinds of file.
enum class TokenType : int64_t { normal = 1, unknown, control, user_defined, unused, byte };

inline Vocabulary::Use use_of(TokenType type) {
  const bool from_text = type == TokenType::normal || type == TokenType::user_defined;
  return from_text ? Vocabulary::Use::ordinary : Vocabulary::Use::reserved;
}

inline bool is_special(TokenType type) {
  return type == TokenType::control || type == TokenType::unknown;
}

/// Adds the steps that write spaces as "▁" and read them back. `collapse` first trims spaces and
/// shortens each run to one.
void use_space_marks(Pipeline& pipeline, PrependScheme scheme, bool collapse);

}  // namespace sprat::tokenization
