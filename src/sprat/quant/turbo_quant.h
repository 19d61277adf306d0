// TurboQuant: a random rotation makes the elements of any vector look normal, outliers included,
// so one fixed codebook suits them all.
#pragma once

#include <cstdint>
#include <vector>

namespace sprat {

/// An orthonormal map of vectors of any size, with no padding: random signs, and a Walsh-Hadamard
/// transform. If the size is no power of two, the longest that fits is turned at each end in turn.
class RandomRotation {
 public:
  RandomRotation(int64_t size, uint64_t seed);

  void apply(float* values) const;
  void undo(float* values) const;

 private:
  int64_t turns() const { return last_start_ == 0 ? 1 : 2; }

  int64_t window_;
  int64_t last_start_;
  /// For each turn, its signs over the root of its length.
  std::vector<float> factors_;
};

/// Gives each rotated value a code, and returns the scale: a value is then near
/// scale * lloyd_max_levels[code]. Any value that is not finite makes the scale so.
float round_to_lloyd_max(const float* values, int64_t size, uint8_t* codes);

}  // namespace sprat
