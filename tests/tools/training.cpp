// Usage: training adamw|sgd linear|cosine. Trains the tiny transformer for a few steps, and prints
// all that it starts from and computes, as lines of a name, a shape and the elements.
#include <cstdio>

#include "sprat/api/clipping.h"
#include "sprat/api/optim.h"
#include "sprat/api/schedule.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/strings.h"
#include "support/tiny_transformer.h"

namespace sprat {
namespace {

constexpr int steps = 6;

void print(const std::string& name, const Tensor& tensor) {
  std::vector<std::string> elements;
  for (const double value : elements_of(tensor)) elements.push_back(formatted("{}", value));
  std::puts(formatted("[\"{}\", {}, [{}]]", name, tensor.shape().text(), join(elements)).c_str());
}

void print_start(const TinyTransformer& model) {
  for (const auto& [name, tensor] : model.trained) print("start." + name, tensor);
  for (const auto& [name, tensor] : model.batch) print(name, tensor);
  for (const auto& [name, weight] : model.frozen) {
    const Tensor values(DType::f32, weight.shape());
    for (int64_t row = 0; row < weight.rows(); ++row) {
      weight.read_row(row, values.rows(row, 1).data<float>());
    }
    print(name, values);
  }
}

void run(const TinyTransformer& model, optim::Optimizer&& optimiser, optim::Schedule::Decay decay) {
  const optim::Schedule schedule = {0.01, decay, 2, steps};
  const size_t count = model.trained.size();
  for (int step = 0; step < steps; ++step) {
    Tensors all = model.gradients_and_losses();
    for (size_t i = 0; const auto& [name, tensor] : model.trained) {
      print(formatted("gradient.{}.{}", step, name), all[i++]);
    }
    for (size_t i = count; i < all.size(); ++i) {
      print(formatted("loss.{}.{}", step, i - count), all[i]);
    }
    all.resize(count);
    const double norm = optim::clip_gradient_norm(all, step % 2 == 0 ? 1 : 1000);
    print(formatted("norm.{}", step), ops::filled({1}, static_cast<float>(norm), host()));
    optimiser.step(all, schedule.rate(step));
  }
  for (const auto& [name, tensor] : model.trained) print("end." + name, tensor);
}

}  // namespace
}  // namespace sprat

int main(int, char** arguments) {
  using namespace sprat;
  using Decay = optim::Schedule::Decay;
  register_builtins();
  const TinyTransformer model(40);
  print_start(model);
  const Decay decay = std::string_view(arguments[2]) == "linear" ? Decay::linear : Decay::cosine;
  if (std::string_view(arguments[1]) == "adamw") {
    run(model, optim::AdamW(model.parameters(), {.beta2 = 0.95, .weight_decay = 0.1}), decay);
  } else {
    run(model, optim::SGD(model.parameters(), {.momentum = 0.9, .weight_decay = 0.1}), decay);
  }
}
