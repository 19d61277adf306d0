// How two texts become one sequence, for models that compare them.
#pragma once

#include <cstdint>
#include <vector>

#include "sprat/base/token.h"

namespace sprat::tokenization {

struct PairPart {
  static constexpr Token first_text = -1;
  static constexpr Token second_text = -2;

  /// A special token, or one of those two.
  Token token;
  int32_t type = 0;
};

using PairLayout = std::vector<PairPart>;

inline PairLayout bare_pair() { return {{PairPart::first_text}, {PairPart::second_text, 1}}; }

inline PairLayout bert_pair(Token cls, Token sep) {
  return {{cls}, {PairPart::first_text}, {sep}, {PairPart::second_text, 1}, {sep, 1}};
}

inline PairLayout roberta_pair(Token cls, Token sep) {
  return {{cls}, {PairPart::first_text}, {sep}, {sep}, {PairPart::second_text}, {sep}};
}

}  // namespace sprat::tokenization
