// Tokenizers that are made from a text, as the files that transformers reads.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sprat::train {

/// Every new tokenizer has it. In a text, it ends a document.
inline constexpr std::string_view end_of_text = "<|endoftext|>";
/// The bytes, one merge and the end.
inline constexpr int64_t least_bpe_tokens = 258;

struct NewTokenizer {
  std::string json;    ///< tokenizer.json
  std::string config;  ///< tokenizer_config.json
};

/// A token for each character of the texts, and "<|unknown|>" for a run of any others.
NewTokenizer character_tokenizer(std::span<const std::string_view> texts);

/// Byte-level BPE within GPT-2's words, so any text can be encoded. It has fewer than `most_tokens`
/// only if the text runs out of pairs that occur twice.
NewTokenizer learn_bpe_tokenizer(std::string_view text, int64_t most_tokens);

}  // namespace sprat::train
