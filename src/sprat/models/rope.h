#pragma once

#include <string>
#include <vector>

#include "sprat/models/config.h"

namespace sprat {

struct RopeSpec {
  std::string type;  ///< "default", "linear" or "llama3"
  double theta = 0;
  /// Radians for each position, one for each pair of a head.
  std::vector<float> frequencies;
  /// What "linear" divided all the frequencies by, and what "llama3" divided each by.
  double factor = 1;
  std::vector<float> divisors;
};

/// Reads the settings in the spellings of both transformers 4 and 5. Throws on any other type.
RopeSpec read_rope(const Config& config, int64_t head_size);

}  // namespace sprat
