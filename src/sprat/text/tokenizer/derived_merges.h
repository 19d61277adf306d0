#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sprat/base/token.h"

namespace sprat::tokenization {

/// For each token of a byte-level BPE, given as bytes, the two that it was merged from. BPE numbers
/// its tokens in the order of their merges, so the earlier merges leave each in those two parts.
/// There are none for a byte, for a token that equals an earlier one, or for one that was added.
std::vector<std::optional<std::pair<Token, Token>>> derive_merges(
    std::span<const std::string> tokens);

}  // namespace sprat::tokenization
