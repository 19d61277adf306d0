#include "lab/kit/xor_network.h"

#include "lab/kit/training.h"
#include "sprat/api/dense_network.h"

namespace sprat::lab {

std::string save_xor_network(const std::string& path) {
  const nn::DenseNetwork network({2, 8, 4, 1}, {"tanh", "swiglu", "sigmoid"});
  optim::AdamW optimizer(network.parameters(), 0.02);
  for (int step = 0; step < 200; ++step) {
    descend(optimizer, nn::functional::mse_loss(network(xor_inputs()), xor_targets()));
  }
  network.save(path);
  return path;
}

}  // namespace sprat::lab
