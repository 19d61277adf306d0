#pragma once

#include <string>
#include <vector>

#include "sprat/models/config.h"

namespace sprat {

struct RopeSpec {
  /// "default", "linear", "llama3", "yarn", "longrope" or "proportional".
  std::string type;
  double theta = 0;
  /// Radians for each position, one for each pair of a head that turns.
  std::vector<float> frequencies;
  /// If not empty, these serve instead when the context is longer than `original_context`.
  std::vector<float> long_frequencies;
  /// Multiplies the cosines and the sines.
  float magnitude = 1;

  // How those were made, for writing the settings out again.
  double factor = 1;
  int64_t original_context = 0;
  /// What each frequency was divided by, for the types that treat them one by one.
  std::vector<float> divisors;
  std::vector<float> long_divisors;
  struct Yarn {
    double beta_fast = 32;
    double beta_slow = 1;
    bool truncate = true;
    /// DeepSeek's `mscale_all_dim`.
    double score_weight = 0;
  } yarn;

  /// YaRN's correction for a longer context, which `weight` strengthens.
  double temperature(double weight) const;

  /// Whether both turn heads alike, within the rounding of a file's settings.
  bool operator==(const RopeSpec& other) const;
};

/// Whether RoPE may leave the end of a head as it is. Where not, such a setting is refused.
enum class PartialRope { refused, allowed };

/// Reads the settings in the spellings of both transformers 4 and 5. Where they differ by the kind
/// of layer, the first gives those of full attention.
RopeSpec read_rope(const Config& config, int64_t head_size,
                   PartialRope partial = PartialRope::refused);
RopeSpec read_sliding_rope(const Config& config, int64_t head_size);

/// A divisor this large stops a pair from turning.
inline constexpr float stopping_divisor = 1e30F;

}  // namespace sprat
