#include "sprat/ops/trials/timing.h"

#include <algorithm>

#include "sprat/base/stopwatch.h"
#include "sprat/ops/trials/outcome.h"

namespace sprat {
namespace {

// A sample is long enough for the clock not to matter, and for the threads to be awake.
constexpr double sample_seconds = 2e-3;
constexpr double seconds_for_each = 0.1;
constexpr size_t least_samples = 5;

}  // namespace

std::vector<double> time_algorithms(std::span<const Algorithm* const> algorithms, Example example) {
  copy_written_inputs(example);
  const std::vector<Operand> in = example.operands();
  Device& device = in.front().device();
  std::vector<Tensor> out;
  for (const auto& [type, shape] : example.op->infer(in)) out.emplace_back(type, shape, device);

  struct Trial {
    Kernel kernel;
    int64_t repeats = 1;
    std::vector<double> samples;
  };
  const auto sample = [&](const Trial& trial) {
    const Stopwatch stopwatch;
    for (int64_t i = 0; i < trial.repeats; ++i) trial.kernel(in, out);
    device.synchronize();
    return stopwatch.seconds();
  };
  std::vector<Trial> trials;
  for (const Algorithm* algorithm : algorithms) {
    Trial& trial = trials.emplace_back(Trial{algorithm->prepare(*example.op, in)});
    sample(trial);  // the first call also pays for touching memory
    while (sample(trial) < sample_seconds) trial.repeats *= 2;
  }

  const Stopwatch total;
  const double budget = seconds_for_each * static_cast<double>(trials.size());
  for (size_t round = 0; round < least_samples || total.seconds() < budget; ++round) {
    for (Trial& trial : trials) {
      trial.samples.push_back(sample(trial) / static_cast<double>(trial.repeats));
    }
  }
  std::vector<double> medians;
  for (Trial& trial : trials) {
    std::ranges::sort(trial.samples);
    medians.push_back(trial.samples[trial.samples.size() / 2]);
  }
  return medians;
}

double measure_copy_bandwidth(Device& device) {
  constexpr int copies = 8;
  const int64_t bytes = std::min(int64_t{1} << 30, device.free_bytes() / 4);
  const Buffer source = device.allocate(bytes, Lifetime::sparse);
  const Buffer target = device.allocate(bytes, Lifetime::sparse);
  const auto copy = [&](int count) {
    const Stopwatch stopwatch;
    for (int i = 0; i < count; ++i) device.copy_within(target.get(), source.get(), bytes);
    device.synchronize();
    return 2 * static_cast<double>(count * bytes) / stopwatch.seconds();
  };
  const Stopwatch total;
  double best = copy(1);
  while (total.seconds() < 2 * seconds_for_each) best = std::max(best, copy(copies));
  return best;
}

}  // namespace sprat
