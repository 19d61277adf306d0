// A type such as q4_k_m is a mix of formats: one for most matrices, and wider ones for those where
// rounding costs most. The mixes are llama.cpp's, since people know files by their names and sizes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sprat/models/spec.h"
#include "sprat/quant/format.h"

namespace sprat {

struct Mix {
  /// Gives `format` to a module, such as "down_proj", in the layers that `applies` to.
  struct Exception {
    std::string_view module;
    bool (*applies)(int64_t layer, const DecoderSpec& spec);
    const Format* format;
  };

  std::string_view name;
  /// GGUF's `general.file_type`.
  uint32_t file_type;
  const Format* usual;
  /// The first that applies holds.
  std::vector<Exception> exceptions;

  /// The format for a matrix, named as for WeightSource. Null if its rows fit no blocks at all.
  const Format* format_for(std::string_view matrix, int64_t columns, const DecoderSpec& spec) const;
};

/// Every name that find_mix() knows.
std::vector<std::string> mix_names();

/// Null if there is no such mix. "q4_k" means "q4_k_m", and so on.
const Mix* find_mix(std::string_view name);

}  // namespace sprat
