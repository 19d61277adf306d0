// From the hidden states of a text's tokens to one vector.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace sprat {

enum class Pooling { first, max, mean, mean_sqrt_length, weighted_mean, last };

struct PoolingNames {
  Pooling pooling;
  /// Both are sentence-transformers': the mode, and the flag that early versions set instead.
  std::string_view mode;
  std::string_view flag;
};

/// In the order of the enumeration, which is that in which several flags join their results.
inline constexpr PoolingNames pooling_names[] = {
    {Pooling::first, "cls", "pooling_mode_cls_token"},
    {Pooling::max, "max", "pooling_mode_max_tokens"},
    {Pooling::mean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::mean_sqrt_length, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::weighted_mean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::last, "lasttoken", "pooling_mode_lasttoken"}};

inline std::string_view name_of(Pooling pooling) {
  return pooling_names[static_cast<int>(pooling)].mode;
}

/// Appends `width` values to `pooled`. `states` has that many for each of one or more tokens.
void pool(Pooling pooling, std::span<const float> states, int64_t width,
          std::vector<float>& pooled);

/// Leaves a vector of zeros as it is.
void scale_to_unit_length(std::span<float> values);

}  // namespace sprat
