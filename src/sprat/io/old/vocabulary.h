#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sprat::old {

/// The tokens of an old file, and what its model type says of their use.
struct Vocabulary {
  enum class Method {
    longest_match,  ///< within GPT-2's words
    scored_merges,  ///< Llama's
    ranked_merges,  ///< Falcon's
    unigram,        ///< Replit's
  };

  Method method = Method::longest_match;
  /// As the bytes that they stand for; only a unigram's have a mark for the space. Some may be
  /// empty, and several may be equal.
  std::vector<std::string> tokens;
  /// One for each token, or none.
  std::vector<float> scores;
  /// Left and right sides in turn, spelled as in tokenizer.json. Only GGCC has them.
  std::vector<std::string> merges;
  /// Those of these that are tokens are cut out of a text whole.
  std::vector<std::string_view> markers;
  /// The marker that ends a turn, if any does.
  std::string_view turn_end;
  /// GGUF's name for the way in which the model's training text was cut into words.
  std::string_view pre_tokenizer;
};

}  // namespace sprat::old
