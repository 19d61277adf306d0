#pragma once

#include <string>

#include "sprat/tensor/tensor.h"
#include "sprat/tensor/weight.h"

namespace sprat {

/// How much rounding a matrix can bear, for a source that quantises as it loads.
enum class Sensitivity {
  normal,
  high,   ///< the vocabulary's matrices, to which a mix may give more bits
  exact,  ///< kept as stored
};

/// The rows that a layer wants of a stored tensor: `count` of them from `first`, out of `total`.
struct Rows {
  Rows(int64_t all) : count(all), total(all) {}

  int64_t count;
  int64_t total;
  int64_t first = 0;
  /// If RoPE turns these rows, the size of a head. Some files store such rows in another order.
  int64_t rotated_head = 0;
};

/// Where layers get their parameters. Names are those of Hugging Face's Llama without "model.",
/// whatever the file calls them. Asking for a tensor that is absent or of another shape throws.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  virtual bool has(const std::string& name) const = 0;
  virtual Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                        Sensitivity sensitivity) = 0;
  /// Always f32.
  virtual Tensor vector(const std::string& name, const Rows& rows) = 0;
};

}  // namespace sprat
