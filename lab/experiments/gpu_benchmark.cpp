#include "lab/core/run.h"
#include "lab/kit/timing.h"

namespace sprat::lab::gpu_benchmark {

void perform(Run& run) {
  Table table = {.title = "Square products, in milliseconds",
                 .header = {"size", "trials", "cpu", run.device(), "speed-up", "error"}};
  std::vector<float> sizes;
  std::vector<float> speed_ups;
  std::vector<float> errors;
  for (int64_t size = 128; size <= run.integer("largest"); size *= 2) {
    const Tensor a = randn({size, size});
    const Tensor b = randn({size, size});
    const Tensor far_a = a.to(run.device());
    const Tensor far_b = b.to(run.device());
    const int trials = size < 512 ? 5 : 3;
    const double here = milliseconds_of([&] { return matmul(a, b); }, trials);
    const double there = milliseconds_of([&] { return matmul(far_a, far_b); }, trials);
    const double error = abs(matmul(far_a, far_b).to("cpu") - matmul(a, b)).max().item();
    errors.push_back(static_cast<float>(error));

    sizes.push_back(static_cast<float>(size));
    speed_ups.push_back(static_cast<float>(here / there));
    table.rows.push_back({std::to_string(size), std::to_string(trials), formatted("{:.3f}", here),
                          formatted("{:.3f}", there), formatted("{:.3g}", here / there),
                          formatted("{:.1e}", error)});
    run.show(
        {table, Plot{"Over the CPU",
                     "size",
                     "speed-up",
                     {{run.device(), tensor(sizes), tensor(speed_ups), Series::Style::bars}}}});
  }
  run.find("worst error", tensor(errors).max());
}

Experiment experiment() {
  return {.name = "gpu-benchmark",
          .topic = "systems",
          .question = "From what size does a GPU repay the trip?",
          .about =
              "The same products run on the CPU and on a GPU, where their factors already lie. "
              "Each time is a median after a warm-up. The emulator only shows that they agree.",
          .parameters = {{"largest", "Largest size", Parameter::Kind::integer, 512, 128, 4096}},
          .picture = "backend_benchmark",
          .evidence = {below("worst error", 1e-3)},
          .devices = Devices::gpu,
          .run = perform};
}

}  // namespace sprat::lab::gpu_benchmark
