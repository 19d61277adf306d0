#include "sprat/text/tokenizer/characters.h"

#include <utf8proc.h>

#include <array>
#include <charconv>

#include "sprat/base/strings.h"

namespace sprat::tokenization {
namespace {

// Visible Latin-1 stands for itself, and the other 68 bytes take the codes from U+0100 in order.
struct ByteAlphabet {
  std::array<char16_t, 256> code_of_byte{};
  std::array<int16_t, 256 + 68> byte_of_code{};

  constexpr ByteAlphabet() {
    byte_of_code.fill(-1);
    char16_t spare = 256;
    for (char16_t byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      code_of_byte[byte] = visible ? byte : spare++;
      byte_of_code[code_of_byte[byte]] = static_cast<int16_t>(byte);
    }
  }
};
constexpr ByteAlphabet alphabet;

}  // namespace

void append_character(std::string& text, char32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  utf8proc_uint8_t bytes[4];
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  text.append(reinterpret_cast<const char*>(bytes), length);
}

bool is_white_space(char32_t code) {
  if ((code >= '\t' && code <= '\r') || code == 0x85) return true;
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

std::string to_byte_alphabet(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) append_character(text, alphabet.code_of_byte[byte]);
  return text;
}

std::optional<std::string> from_byte_alphabet(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    const char32_t code = code_of(character);
    if (code >= alphabet.byte_of_code.size() || alphabet.byte_of_code[code] < 0) return {};
    bytes.push_back(static_cast<char>(alphabet.byte_of_code[code]));
    text.remove_prefix(character.size());
  }
  return bytes;
}

std::string byte_token_name(unsigned char byte) { return formatted("<0x{:02X}>", byte); }

std::optional<char> byte_of_token(std::string_view name) {
  if (name.size() != 6 || !name.starts_with("<0x") || !name.ends_with('>')) return {};
  unsigned char byte = 0;
  if (std::from_chars(&name[3], &name[5], byte, 16).ptr != &name[5]) return {};
  return static_cast<char>(byte);
}

}  // namespace sprat::tokenization
