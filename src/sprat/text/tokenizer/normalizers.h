// Steps that rewrite text before it is split.
#pragma once

#include <span>
#include <string>

#include "sprat/text/tokenizer/pattern.h"
#include "sprat/text/tokenizer/span.h"

namespace sprat::tokenization {

/// A Span that owns its text.
struct Text {
  std::string text;
  bool starts_text = false;
};

using Normalizer = std::function<void(Text&)>;

Text normalize(std::span<const Normalizer> steps, Span span);

enum class NormalForm { nfc, nfd, nfkc, nfkd };

namespace normalizers {

Normalizer unicode(NormalForm form);
Normalizer lowercase();
Normalizer replace(Pattern pattern, std::string replacement);
/// Removes what a regex matches.
Normalizer remove(std::string_view regex);
/// Puts a space on each side of what a regex matches.
Normalizer pad(std::string_view regex);
/// Leaves an empty text empty.
Normalizer prepend(std::string prefix, PrependScheme scheme);
Normalizer byte_level();

}  // namespace normalizers
}  // namespace sprat::tokenization
