#pragma once

#include "sprat/nn/weight_source.h"

namespace sprat::nn {

struct NormSpec {
  /// LayerNorm if true; RMSNorm if false.
  bool centred = false;
  float epsilon = 0;
  bool biased = centred;

  bool operator==(const NormSpec&) const = default;
};

/// The residual stream, whose latest addition is left for the next norm to make as it reads.
struct Residual {
  Tensor sum;
  Tensor addend;

  void move_to(Device& device) {
    if (&sum.device() != &device) *this = {sum.on(device), addend.on(device)};
  }
};

class Norm {
 public:
  /// Leaves its input as it is.
  Norm() = default;
  /// Has no parameters.
  Norm(const NormSpec& spec, int64_t width) : spec_(spec), width_(width) {}
  Norm(const NormSpec& spec, WeightSource& source, const std::string& name, int64_t width);

  /// Completes the stream's addition, and returns the stream normalised.
  Tensor operator()(Residual& stream) const;
  /// Normalises each run of `width` elements: each row, or each head.
  Tensor operator()(const Tensor& x) const;

 private:
  NormSpec spec_;
  int64_t width_ = 0;
  Tensor weight_;
  Tensor bias_;
};

}  // namespace sprat::nn
