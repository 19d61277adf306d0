#pragma once

#include "sprat/nn/weight_source.h"

namespace sprat::nn {

struct NormSpec {
  /// LayerNorm, with a bias, if true; RMSNorm if false.
  bool centred = false;
  float epsilon = 0;
};

/// The residual stream, whose latest addition is left for the next norm to make as it reads.
struct Residual {
  Tensor sum;
  Tensor addend;
};

class Norm {
 public:
  Norm(const NormSpec& spec, WeightSource& source, const std::string& name, int64_t width);

  /// Completes the stream's addition, and returns the stream normalised.
  Tensor operator()(Residual& stream) const;

 private:
  NormSpec spec_;
  Tensor weight_;
  Tensor bias_;
};

}  // namespace sprat::nn
