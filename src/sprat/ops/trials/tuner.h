#pragma once

#include <set>

#include "sprat/base/function_ref.h"
#include "sprat/ops/examples/example.h"
#include "sprat/ops/registry.h"

namespace sprat {

/// Finds the fastest of the algorithms that give the same bits as the preferred one. It changes the
/// thread count while it checks them, so nothing else may be running.
class Tuner {
 public:
  struct Finding {
    const Algorithm* algorithm;
    double seconds;
    double preferred_seconds;
  };
  using Listener = std::function<void(const Example&, const Finding&)>;

  explicit Tuner(Listener listener) : listener_(std::move(listener)) {}

  /// Does nothing if there is no choice, or a call like it has been tuned. Throws if one of the
  /// algorithms is wrong.
  void tune(const Example& example);
  /// Tunes every call that `work` makes, on the inputs that it really has.
  void tune_calls_of(FunctionRef<void()> work);

  const Tuning& found() const { return found_; }

 private:
  void check(std::span<const Algorithm* const> twins, const Example& example);

  Listener listener_;
  Tuning found_;
  std::set<const Algorithm*> checked_;
};

}  // namespace sprat
