#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sprat/tensor/tensor.h"
#include "sprat/train/identity.h"

namespace sprat::train {

struct NamedParameter {
  std::string name;
  Tensor value;  ///< contiguous f32; a run changes it in place
  bool decays = true;
};

struct Gradients {
  double loss = 0;
  int64_t tokens = 0;        ///< that go through the model, on all ranks together
  std::vector<Tensor> each;  ///< in the order of the parameters
};

/// A model with its data: all that a run needs to know of what it trains.
///
/// On one of several ranks, each loss and gradient is that rank's part, and the run adds them up.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual std::vector<NamedParameter> parameters() const = 0;
  /// Depends on nothing but the parameters and the step's number, from 0: not on earlier calls, nor
  /// on the run's length.
  virtual Gradients differentiate(int64_t step) = 0;
  /// Nothing if no data is held out.
  virtual std::optional<double> validation_loss() = 0;
  /// Writes the result that users load, each file atomically.
  virtual void save(const std::filesystem::path& folder) const = 0;
  /// The run adds its own options.
  virtual Identity identity() const = 0;
  /// More members for summary.json, such as {"rows", 1000}.
  virtual std::map<std::string, double> facts() const { return {}; }
};

}  // namespace sprat::train
