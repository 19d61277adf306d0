#include "lab/core/run.h"
#include "lab/kit/timing.h"

namespace sprat::lab::gpu_arithmetic {

constexpr int64_t side = 100;

void perform(Run& run) {
  const Tensor a = randn({side, side}, run.device());
  const Tensor b = randn({side, side}, run.device());
  const std::vector<float> left = a.to_vector();
  const std::vector<float> right = b.to_vector();

  Table table = {.title = "On " + run.device(), .header = {"work", "ms", "error"}};
  std::vector<float> errors;
  const auto check = [&](const std::string& name, const auto& work, const auto& element) {
    std::vector<float> expected(side * side);
    for (int64_t i = 0; i < side * side; ++i) expected[i] = element(i / side, i % side);
    const double error = abs(work().to("cpu") - tensor(expected, {side, side})).max().item();
    errors.push_back(static_cast<float>(error));
    table.rows.push_back(
        {name, formatted("{:.3f}", milliseconds_of(work, 3)), formatted("{:.1e}", error)});
  };
  const auto at = [](const std::vector<float>& x, int64_t i, int64_t j) { return x[i * side + j]; };
  check(
      "product", [&] { return matmul(a, b); },
      [&](int64_t i, int64_t j) {
        double sum = 0;
        for (int64_t k = 0; k < side; ++k) sum += at(left, i, k) * at(right, k, j);
        return static_cast<float>(sum);
      });
  check(
      "sum", [&] { return a + b; },
      [&](auto i, auto j) { return at(left, i, j) + at(right, i, j); });
  check(
      "each pair's product", [&] { return a * b; },
      [&](auto i, auto j) { return at(left, i, j) * at(right, i, j); });
  check(
      "transpose", [&] { return a.transpose(0, 1).clone(); },
      [&](auto i, auto j) { return at(left, j, i); });
  run.show({table});
  run.find("worst error", tensor(errors).max());
}

Experiment experiment() {
  return {.name = "gpu",
          .topic = "systems",
          .question = "Does a device compute what plain loops do?",
          .about =
              "Four operations on matrices of 100 by 100 run on the chosen device, and are "
              "checked against loops. At this size a GPU's time is mostly that of asking it.",
          .picture = "timings",
          .evidence = {below("worst error", 1e-4)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::gpu_arithmetic
