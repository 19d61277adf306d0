// TGPT, the file of zig-nn's character GPT.
#pragma once

#include "sprat/base/token.h"
#include "sprat/io/gguf_writer.h"

namespace sprat::old {

inline constexpr std::string_view tgpt_signature = "TGPT";
/// Its architecture in GGUF's terms, and the name of its tokenizer.
inline constexpr std::string_view tgpt_family = "tiny_gpt";

/// Every such model has these tokens: printable ASCII, and then the newline.
inline constexpr Token tgpt_tokens = 96;
/// The FNV-1a of those characters, which a file of version 3 repeats.
inline constexpr uint64_t tgpt_fingerprint = 0xc55d02d4b9d78e96;

/// Any other byte counts as a space.
constexpr Token tgpt_token(char byte) {
  return byte == '\n' ? tgpt_tokens - 1 : byte >= ' ' && byte <= '~' ? byte - ' ' : 0;
}
constexpr char tgpt_character(Token token) {
  return token == tgpt_tokens - 1 ? '\n' : static_cast<char>(token + ' ');
}

/// A file as if it had been converted to GGUF.
struct TgptContents {
  /// Such as "tgpt v3".
  std::string container;
  GgufHeader header;
  /// In f32. Their bytes are copies, which their `file` keeps alive.
  std::vector<StoredTensor> tensors;
};

TgptContents read_tgpt(const std::shared_ptr<const MappedFile>& file);

}  // namespace sprat::old
