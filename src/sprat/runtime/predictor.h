#pragma once

#include "sprat/api/dense_network.h"
#include "sprat/runtime/device_choice.h"

namespace sprat {

/// A dense network that is ready for rows of numbers. Any thread may use it.
class Predictor {
 public:
  /// Throws, saying what the file is instead, unless it holds a dense network with finite weights.
  Predictor(const std::string& path, const DeviceChoice& choice);

  const nn::DenseNetwork& network() const { return network_; }
  const Device& device() const { return *device_; }
  int64_t inputs() const { return widths_.front(); }
  int64_t outputs() const { return widths_.back(); }

  /// Whole rows laid end to end, both in and out. Throws if an output is not finite.
  std::vector<float> predict(std::span<const float> rows) const;

 private:
  nn::DenseNetwork network_;
  std::vector<int64_t> widths_;
  Device* device_;
};

int64_t count_parameters(const nn::Module& module);

}  // namespace sprat
