#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// The offset of the first byte that is not part of a whole, valid character, or `npos`.
size_t find_invalid_utf8(std::string_view bytes);

/// `bytes` with each broken character replaced by U+FFFD, as Python's errors="replace" does.
std::string repair_utf8(std::string_view bytes);

/// How many bytes at the end start a character that more bytes could complete.
size_t unfinished_utf8(std::string_view bytes);

/// The text of a file or stream, without its byte-order mark. Throws unless it is UTF-8, naming
/// `source` and the line.
std::string_view utf8_text(std::string_view bytes, std::string_view source);

/// The lines of a text, empty ones too, without their endings: LF or CRLF, or CR if it has no LF.
/// The last line needs none.
std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace sprat
