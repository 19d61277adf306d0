#include "sprat/text/tokenizer/pre_tokenizers.h"

#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

// Takes the matches and the gaps between them in order, and joins or drops them.
class Splitter {
 public:
  Splitter(Span span, Delimiters delimiters, const SpanSink& parts)
      : span_(span), delimiters_(delimiters), parts_(parts) {}

  size_t position() const { return end_; }

  void extend_to(size_t end, bool is_delimiter) {
    if (!joins_previous(is_delimiter)) flush();
    end_ = end;
    was_delimiter_ = is_delimiter;
  }

  void flush() {
    const bool dropped = was_delimiter_ && delimiters_ == Delimiters::removed;
    if (begin_ < end_ && !dropped) parts_(span_.slice(begin_, end_));
    begin_ = end_;
  }

 private:
  bool joins_previous(bool is_delimiter) const {
    switch (delimiters_) {
      case Delimiters::contiguous: return is_delimiter == was_delimiter_;
      case Delimiters::merged_with_previous: return is_delimiter && !was_delimiter_;
      case Delimiters::merged_with_next: return was_delimiter_ && !is_delimiter;
      default: return false;
    }
  }

  Span span_;
  Delimiters delimiters_;
  const SpanSink& parts_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool was_delimiter_ = false;
};

void run_steps(std::span<const PreTokenizer> steps, Span span, size_t first_size,
               const SpanSink& words) {
  check_growth(first_size, span.text.size());
  if (steps.empty()) return words(span);
  const auto next = [&](Span part) { run_steps(steps.subspan(1), part, first_size, words); };
  steps.front()(span, std::ref(next));
}

}  // namespace

void pre_tokenize(std::span<const PreTokenizer> steps, Span span, const SpanSink& words) {
  run_steps(steps, span, span.text.size(), words);
}

namespace pre_tokenizers {

PreTokenizer split(Pattern pattern, Delimiters delimiters, bool invert) {
  return [pattern = std::move(pattern), delimiters, invert](Span span, const SpanSink& parts) {
    Splitter splitter(span, delimiters, parts);
    pattern.for_each_match(span.text, [&](size_t begin, size_t end) {
      if (splitter.position() < begin) splitter.extend_to(begin, invert);
      splitter.extend_to(end, !invert);
    });
    if (splitter.position() < span.text.size()) splitter.extend_to(span.text.size(), invert);
    splitter.flush();
  };
}

PreTokenizer replace(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](
             Span span, const SpanSink& parts) {
    parts({pattern.replace_all(span.text, replacement), span.starts_text});
  };
}

PreTokenizer ensure_prefix(std::string prefix, PrependScheme scheme) {
  return [prefix = std::move(prefix), scheme](Span span, const SpanSink& parts) {
    if (!wants_prefix(scheme, span.starts_text) || span.text.starts_with(prefix))
      return parts(span);
    parts({prefix + std::string(span.text), span.starts_text});
  };
}

PreTokenizer byte_level() {
  return [](Span span, const SpanSink& parts) {
    parts({to_byte_alphabet(span.text), span.starts_text});
  };
}

}  // namespace pre_tokenizers
}  // namespace sprat::tokenization
