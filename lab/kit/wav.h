#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sprat::lab {

struct Sound {
  std::vector<float> samples;  ///< full scale is 1
  int64_t rate;                ///< samples a second
};

/// A WAV file of any rate and encoding that libsndfile knows, with its channels averaged. Throws
/// the cause if it is anything else, is cut short, has no samples or has some that are not finite.
Sound read_wav(const std::string& path);

}  // namespace sprat::lab
