// SentencePiece's compiled normalisation rules, which two libraries apply in two ways.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/tokenizer/normalizers.h"

namespace sprat::tokenization::normalizers {

/// As SentencePiece does: the longest rule at each position, leaving alone the texts in `kept`.
/// `source` names the map in errors.
Normalizer map_longest(std::string_view map, std::vector<std::string> kept,
                       const std::string& source);

/// As tokenizer.json's Precompiled does: short graphemes whole, and others by the character.
Normalizer map_graphemes(std::string_view map, const std::string& source);

}  // namespace sprat::tokenization::normalizers
