// GPTQ and AWQ: two ways of keeping a folder's linear layers as 4-bit codes, with a scale and a
// zero for each group of inputs.
#pragma once

#include <optional>

#include "sprat/models/config.h"

namespace sprat {

struct FourBitSettings {
  /// AWQ packs a word with eight outputs, and GPTQ with eight inputs.
  bool is_awq = false;
  /// 0 if all inputs are one group.
  int64_t group_size = 0;
  /// How much less than its value a zero is stored as, modulo 16.
  int zero_shortfall = 0;
  /// Whether every zero is said to be 8. Some published folders say so wrongly.
  bool symmetric = false;
};

/// Nothing unless the model is GPTQ or AWQ. Throws for a kind of those that sprat cannot read.
std::optional<FourBitSettings> four_bit_settings(const Config& config);

}  // namespace sprat
