// Describes a Hugging Face folder's tokenizer and chat templates in GGUF's terms.
#pragma once

#include <span>
#include <string>

#include "sprat/io/gguf_writer.h"
#include "sprat/text/tokenizer.h"

namespace sprat {

/// The vocabulary is padded to `size` tokens. GGUF cannot describe every tokenizer, so check the
/// result with splits_alike().
void export_tokenizer(const std::string& folder, int64_t size, std::span<const Token> end_tokens,
                      GgufHeader& header);

void export_chat_templates(const std::string& folder, GgufHeader& header);

/// Whether the two give the same tokens for a text that tries every kind of character, and for the
/// special tokens of the first.
bool splits_alike(const Tokenizer& original, const Tokenizer& copy);

}  // namespace sprat
