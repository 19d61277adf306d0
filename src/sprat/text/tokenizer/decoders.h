// Steps that turn the names of tokens back into text.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sprat/text/tokenizer/pattern.h"

namespace sprat::tokenization {

struct Decoder {
  /// Where a part lies among the others.
  struct Place {
    bool first;
    bool last;
    /// Whether an earlier step has joined the parts, so that only the text has edges.
    bool fused;
  };

  std::function<void(std::string& part, Place place)> rewrite;
  /// Whether the parts become one afterwards.
  bool fuses = false;
  /// If set, takes the place of `rewrite` when all the parts are known.
  std::function<void(std::vector<std::string>& parts)> rewrite_all;
};

/// The text of a whole sequence, as valid UTF-8.
std::string decode_text(std::span<const Decoder> steps, std::vector<std::string> parts);

/// The bytes that one token adds to a text that goes on after it.
std::string decode_piece(std::span<const Decoder> steps, std::string_view name, bool starts_text);

namespace decoders {

Decoder byte_level();
Decoder byte_fallback();
Decoder fuse();
Decoder replace(Pattern pattern, std::string replacement);
/// Removes up to so many copies of `content` from each end.
Decoder strip(std::string content, int64_t from_start, int64_t from_end);
/// `mark` becomes a space, or nothing in the first token if one was prepended.
Decoder metaspace(std::string_view mark, bool prepended);
/// `suffix` becomes a space, or nothing in the last token.
Decoder word_suffix(std::string_view suffix);
/// Puts a space between tokens.
Decoder spaced();
/// The same, but a token that starts with `prefix` loses that instead. With `tidies`, no space
/// goes before punctuation or an English contraction.
Decoder wordpiece(std::string prefix, bool tidies);

}  // namespace decoders
}  // namespace sprat::tokenization
