#include "sprat/base/utf8.h"

#include <utf8proc.h>

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {
namespace {

// The length of the valid character that `bytes` starts with, or 0.
size_t character_length(std::string_view bytes) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                                       static_cast<utf8proc_ssize_t>(bytes.size()), &code);
  return length < 0 ? 0 : length;
}

// Whether `bytes` is a proper prefix of some character. The continuations that a prefix allows
// always include the lowest or the highest one.
bool can_be_completed(std::string_view bytes) {
  const std::string start(bytes);
  return character_length(start + "\x80\x80\x80") > bytes.size() ||
         character_length(start + "\xBF\xBF\xBF") > bytes.size();
}

}  // namespace

size_t find_invalid_utf8(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const bool ascii = static_cast<unsigned char>(bytes[at]) < 0x80;
    const size_t length = ascii ? 1 : character_length(bytes.substr(at));
    if (length == 0) return at;
    at += length;
  }
  return std::string_view::npos;
}

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; (at = find_invalid_utf8(bytes)) != std::string_view::npos;) {
    text.append(bytes.substr(0, at)).append("\uFFFD");
    size_t broken = 1;
    while (at + broken < bytes.size() && can_be_completed(bytes.substr(at, broken + 1))) ++broken;
    bytes.remove_prefix(at + broken);
  }
  return text.append(bytes);
}

size_t unfinished_utf8(std::string_view bytes) {
  for (size_t length = 1; length <= std::min<size_t>(3, bytes.size()); ++length) {
    if (can_be_completed(bytes.substr(bytes.size() - length))) return length;
  }
  return 0;
}

std::string_view utf8_text(std::string_view bytes, std::string_view source) {
  if (const size_t at = find_invalid_utf8(bytes); at != std::string_view::npos) {
    fail(Fault::argument, "{} is not UTF-8 (byte 0x{:02X} on line {}); save it as UTF-8", source,
         static_cast<unsigned char>(bytes[at]),
         std::count(bytes.begin(), bytes.begin() + at, '\n') + 1);
  }
  constexpr std::string_view byte_order_mark = "\uFEFF";
  return bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  const char ending = text.find('\n') == text.npos ? '\r' : '\n';
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(ending));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    lines.push_back(line.substr(0, line.find_last_not_of('\r') + 1));
  }
  return lines;
}

}  // namespace sprat
