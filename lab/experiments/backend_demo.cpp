#include "lab/core/run.h"

namespace sprat::lab::backend_demo {

void perform(Run& run) {
  const Tensor a = tensor({1, 2, 3, 4}, {2, 2}).to(run.device());
  const Tensor b = tensor({5, 6, 7, 8}, {2, 2}).to(run.device());
  const Tensor product = matmul(a, b);

  run.show({Heatmap{"a", a}, Heatmap{"b", b},
            Heatmap{formatted("a b, computed on {}", product.device_name()), product}});
  run.find("error", abs(product.to("cpu") - tensor({19, 22, 43, 50}, {2, 2})).max());
}

Experiment experiment() {
  return {.name = "backend-demo",
          .topic = "systems",
          .question = "What does it take to compute on another device?",
          .about =
              "Move the tensors there. Every function then runs where its arguments lie, and "
              "a result comes back only when it is asked for.",
          .picture = "matrices",
          .evidence = {equals("error", 0)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::backend_demo
