// What passes between the steps of a tokenizer.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "sprat/base/error.h"

namespace sprat::tokenization {

/// A stretch of valid UTF-8.
struct Span {
  std::string_view text;
  /// Whether nothing came before it in the user's text.
  bool starts_text = false;

  Span slice(size_t begin, size_t end) const {
    return {text.substr(begin, end - begin), starts_text && begin == 0};
  }
};

using SpanSink = std::function<void(Span)>;

/// Which stretches of text, between added tokens, are given a prefix.
enum class PrependScheme { always, first, never };

inline bool wants_prefix(PrependScheme scheme, bool starts_text) {
  return scheme == PrependScheme::always || (scheme == PrependScheme::first && starts_text);
}

inline std::optional<PrependScheme> prepend_scheme_named(std::string_view name) {
  if (name == "always") return PrependScheme::always;
  if (name == "first") return PrependScheme::first;
  if (name == "never") return PrependScheme::never;
  return std::nullopt;
}

/// Steps come from a file and each may multiply the text, so their total growth has a bound. The
/// worst that Unicode's own normal forms do is a factor of 11.
inline void check_growth(size_t before, size_t after) {
  if (after > 64 * before + 4096) {
    fail(Fault::file, "the tokenizer's steps turn {} bytes of text into {}; its file is damaged",
         before, after);
  }
}

}  // namespace sprat::tokenization
