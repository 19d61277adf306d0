// Characters in UTF-8, and the two ways in which vocabularies spell raw bytes.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace sprat::tokenization {

/// SentencePiece's stand-in for a space.
inline constexpr std::string_view space_mark = "▁";

inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) >> 6) == 2; }

/// The bytes of the first character of a text that is not empty. Stays within a broken text.
inline std::string_view first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  return text.substr(0, length);
}

inline std::string_view last_character(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  return text.substr(start);
}

inline char32_t code_of(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character.front());
  if (character.size() == 1) return lead;
  char32_t code = lead & (0x7F >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

void append_character(std::string& text, char32_t code);

/// Unicode's White_Space.
bool is_white_space(char32_t code);

/// Byte-level BPE writes each byte as a visible character: a space is "Ġ".
std::string to_byte_alphabet(std::string_view bytes);
/// Nothing if `text` has a character that stands for no byte.
std::optional<std::string> from_byte_alphabet(std::string_view text);

/// Byte fallback names a byte like "<0x0A>".
std::string byte_token_name(unsigned char byte);
std::optional<char> byte_of_token(std::string_view name);

}  // namespace sprat::tokenization
