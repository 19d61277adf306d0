#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sprat::tokenization {

/// Something to look for in text. Cheap to copy, and safe to share between threads.
class Pattern {
 public:
  static Pattern literal(std::string_view text);
  /// In Oniguruma's syntax, as tokenizer.json has it.
  static Pattern regex(std::string_view source);

  /// Reports the offsets of each match, from left to right. An empty match counts unless it
  /// touches the one before, and an empty text has none. For a regex, `text` must be UTF-8.
  void for_each_match(std::string_view text,
                      const std::function<void(size_t begin, size_t end)>& visit) const;

  std::string replace_all(std::string_view text, std::string_view replacement) const;

 private:
  class Regex;

  std::string literal_;
  std::shared_ptr<const Regex> regex_;
};

}  // namespace sprat::tokenization
