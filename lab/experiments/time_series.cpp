#include <cmath>

#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::time_series {

void perform(Run& run) {
  // 112 windows of 12 values, each with the values that come next.
  const Tensor times = arange(112).reshape({112, 1, 1}) + arange(12);
  const Tensor x = sin(0.4 * times).to(run.device());
  const Tensor next = sin(0.4 * (times + 1)).to(run.device());
  nn::Conv1d model(1, 1, 2, {.causal = true, .bias = false});
  model.to(run.device());
  optim::SGD optimizer(model.parameters(), run.number("rate"));

  // A window's first position has no past, so it does not count.
  const auto error = [&](const Tensor& forecast, int64_t first, int64_t end) {
    return pow(forecast - next, 2).slice(0, first, end).slice(2, 1).mean();
  };
  const Losses losses = run.train(
      [&] { return descend(optimizer, error(model(x), 0, 80)); },
      [&]() -> Picture {
        const auto last = [](const Tensor& windows) { return windows.slice(0, 80).select(2, -1); };
        const Tensor when = last(times + 1);
        return {Plot{"One step ahead, on held-out times",
                     "time",
                     "value",
                     {{"true", when, last(next)},
                      {"forecast", when, last(model(x)), Series::Style::dots},
                      {"the last value", when, last(x)}}}};
      });
  run.find("loss, last over first", losses.ratio());
  run.find("error over repeating the last value", error(model(x), 80, 112) / error(x, 80, 112));
  run.find("distance from the exact taps",
           abs(model.weight.to("cpu") - tensor({-1, 2 * std::cos(0.4)})).max());
}

Experiment experiment() {
  return {.name = "time-series",
          .topic = "sequences",
          .question = "Can a causal convolution find the law of a wave?",
          .about =
              "A sine obeys x[t+1] = 2 cos(w) x[t] - x[t-1]. A filter of two taps, which sees "
              "only the past, should find those very numbers: -1 and 1.8421.",
          .parameters = {steps(300, 2000), rate(0.25, 2)},
          .metrics = {"loss"},
          .picture = "forecast",
          .evidence = {below("loss, last over first", 0.05),
                       below("error over repeating the last value", 0.1),
                       below("distance from the exact taps", 0.05)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::time_series
