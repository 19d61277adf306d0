#include "sprat/text/tokenizer/normalizers.h"

#include <utf8proc.h>

#include <map>
#include <vector>

#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

using Codes = std::vector<utf8proc_int32_t>;

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

// utf8proc can sort marks itself, but takes quadratic time over a long run of them.
void sort_marks(Codes& codes) {
  const auto is_starter = [](utf8proc_int32_t code) { return combining_class(code) == 0; };
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if_not(run, codes.end(), is_starter);
    const auto end = std::find_if(run, codes.end(), is_starter);
    if (end - run > 1) {
      std::map<int, Codes> by_class;  // marks of one class keep their order
      for (auto mark = run; mark != end; ++mark) by_class[combining_class(*mark)].push_back(*mark);
      for (const auto& [order, marks] : by_class) run = std::copy(marks.begin(), marks.end(), run);
    }
    run = end;
  }
}

// utf8proc 2.8 takes the vowel U+11A7 for an empty final consonant, and loses it after a Hangul
// syllable. It composes with nothing, so the text is composed in parts that start at each one.
void compose(Codes& codes) {
  constexpr auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  Codes composed;
  for (auto part = codes.begin(); part != codes.end();) {
    const auto end = std::find(part + 1, codes.end(), 0x11A7);
    composed.insert(composed.end(), part,
                    part + utf8proc_normalize_utf32(&*part, end - part, options));
    part = end;
  }
  codes = std::move(composed);
}

std::string to_normal_form(std::string_view text, NormalForm form) {
  const bool compatible = form == NormalForm::nfkc || form == NormalForm::nfkd;
  const auto decomposing =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  Codes codes;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    utf8proc_int32_t parts[32];  // the longest decomposition has 18
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code_of(character)),
                                               parts, std::ssize(parts), decomposing, nullptr);
    codes.insert(codes.end(), parts, parts + count);
  }
  sort_marks(codes);
  if (form == NormalForm::nfc || form == NormalForm::nfkc) compose(codes);
  std::string result;
  for (const utf8proc_int32_t code : codes) append_character(result, code);
  return result;
}

}  // namespace

Text normalize(std::span<const Normalizer> steps, Span span) {
  Text text{std::string(span.text), span.starts_text};
  for (const Normalizer& step : steps) {
    step(text);
    check_growth(span.text.size(), text.text.size());
  }
  return text;
}

namespace normalizers {

Normalizer unicode(NormalForm form) {
  return [form](Text& text) { text.text = to_normal_form(text.text, form); };
}

Normalizer lowercase() {
  return [](Text& text) {
    std::string lower;
    for (std::string_view rest = text.text; !rest.empty();) {
      const std::string_view character = first_character(rest);
      rest.remove_prefix(character.size());
      append_character(lower, utf8proc_tolower(static_cast<utf8proc_int32_t>(code_of(character))));
      if (character == "İ")
        lower += "\u0307";  // the one capital whose lower case is two characters
    }
    text.text = std::move(lower);
  };
}

Normalizer replace(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](Text& text) {
    // A replacement takes the place of the last character that it replaces, so the text keeps its
    // start only if that is also the first.
    if (text.starts_text) {
      pattern.for_each_match(text.text, [&](size_t begin, size_t end) {
        if (begin > 0 || end == 0) return;
        text.starts_text = !replacement.empty() && end == first_character(text.text).size();
      });
    }
    text.text = pattern.replace_all(text.text, replacement);
  };
}

Normalizer remove(std::string_view regex) { return replace(Pattern::regex(regex), ""); }

Normalizer pad(std::string_view regex) {
  return [pattern = Pattern::regex(regex)](Text& text) {
    std::string padded;
    size_t copied = 0;
    pattern.for_each_match(text.text, [&](size_t begin, size_t end) {
      padded.append(text.text, copied, begin - copied).append(" ");
      padded.append(text.text, begin, end - begin).append(" ");
      copied = end;
    });
    text.text = padded.append(text.text, copied);
  };
}

Normalizer prepend(std::string prefix, PrependScheme scheme) {
  return [prefix = std::move(prefix), scheme](Text& text) {
    if (!text.text.empty() && wants_prefix(scheme, text.starts_text)) text.text.insert(0, prefix);
  };
}

Normalizer byte_level() {
  return [](Text& text) { text.text = to_byte_alphabet(text.text); };
}

}  // namespace normalizers
}  // namespace sprat::tokenization
