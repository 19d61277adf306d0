// Training on a GPU, against the CPU. A call runs where its inputs are, and a GPU has no reference
// to fall back on, so an operator without a kernel would throw.
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "sprat/api/clipping.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/registry.h"
#include "sprat/ops/trials/outcome.h"
#include "sprat/sprat.h"
#include "support/differentiable.h"
#include "support/test_device.h"
#include "support/tiny_transformer.h"

namespace sprat {
namespace {

// The tolerance is relative to the largest element of each tensor.
void expect_close(const Tensors& on_device, const Tensors& on_host, double tolerance) {
  ASSERT_EQ(on_device.size(), on_host.size());
  for (size_t i = 0; i < on_host.size(); ++i) {
    EXPECT_EQ(&on_device[i].device(), &test_device());
    const std::vector<double> got = elements_of(on_device[i].on(host()));
    const std::vector<double> wanted = elements_of(on_host[i]);
    ASSERT_EQ(got.size(), wanted.size());
    double largest = 1e-2;
    for (const double value : wanted) largest = std::max(largest, std::abs(value));
    for (size_t at = 0; at < wanted.size(); ++at) {
      ASSERT_NEAR(got[at], wanted[at], tolerance * largest) << "tensor " << i << " at " << at;
    }
  }
}

TinyTransformer transformer_on(Device& device) {
  TinyTransformer model(12);
  model.dropout = 0.25F;
  model.recomputes = true;
  for (auto& [name, tensor] : model.trained) tensor = tensor.on(device);
  for (auto& [name, weight] : model.frozen) weight = weight.on(device);
  for (auto& [name, tensor] : model.batch) tensor = tensor.on(device);
  return model;
}

// The gradients and losses of each step, and then the parameters.
Tensors history_of(const TinyTransformer& model) {
  const Tensors parameters = model.parameters();
  optim::AdamW adamw(parameters, {.eps = 1e-3});
  optim::SGD sgd(parameters, {.momentum = 0.9});
  Tensors history;
  for (optim::Optimizer* optimiser : std::vector<optim::Optimizer*>{&adamw, &sgd, &adamw}) {
    Tensors step = model.gradients_and_losses();
    history.insert(history.end(), step.begin(), step.end());
    step.resize(parameters.size());
    optim::clip_gradient_norm(step, 1);
    optimiser->step(step, 0.003);
  }
  history.insert(history.end(), parameters.begin(), parameters.end());
  return history;
}

TEST(GpuTraining, FollowsTheCpuStepByStepWithNoCallOnIt) {
  const TinyTransformer model = transformer_on(test_device());
  std::set<DeviceKind> used;
  registry().watch([&](const Choice& choice, const Operator&, Inputs, Kernel kernel) {
    used.insert(choice.algorithm->device);
    return kernel;
  });
  const Tensors history = history_of(model);
  registry().watch({});
  EXPECT_EQ(used, std::set{test_device().kind()});
  expect_close(history, history_of(transformer_on(host())), 2e-4);

  const auto last_loss_of_step = [&](size_t step) {
    const size_t each = (history.size() - model.trained.size()) / 3;
    return elements_of(history[(step + 1) * each - 1].on(host()))[0];
  };
  EXPECT_LT(last_loss_of_step(2), last_loss_of_step(0));
}

// The losses of a few steps, and the gradients of the last.
Tensors history_of_modules(std::string_view device) {
  manual_seed(3);
  nn::Sequential model(nn::Embedding(11, 16),
                       nn::TransformerEncoderLayer(16, 2, {.dim_feedforward = 24}),
                       nn::Linear(16, 22), nn::SwiGLU());
  model.to(device);
  const Tensor tokens = randint(0, 11, {2, 5}).to(device);
  optim::SGD optimiser(model.parameters(), 0.5);
  Tensors history;
  for (int step = 0; step < 3; ++step) {
    optimiser.zero_grad();
    const Tensor loss =
        nn::functional::cross_entropy(model(tokens).reshape({10, 11}), tokens.reshape({10}));
    loss.backward();
    optimiser.step();
    history.push_back(loss.detach());
  }
  for (const Tensor& parameter : model.parameters()) history.push_back(parameter.grad());
  return history;
}

TEST(GpuTraining, ThePublicModulesLearnAsOnTheCpu) {
  const Tensors history = history_of_modules(test_device().name());
  expect_close(history, history_of_modules("cpu"), 2e-4);
  EXPECT_LT(history[2].to_vector()[0], history[0].to_vector()[0]);
}

// Of every f32 input that can have one, from a random one for the first result.
Tensors gradients_of(Example example, Device& device) {
  const GradientRule& rule = *gradient_rule(example.op->name());
  Tensors watched;
  example = example.on(device);
  const Tensors written = copy_written_inputs(example);
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    auto* input = std::get_if<Tensor>(&example.inputs[i]);
    if (input == nullptr || !input->defined() || input->type() != DType::f32) continue;
    if (example.op->writes(i) || std::ranges::count(rule.closed_inputs, i) > 0) continue;
    watched.push_back(*input = ops::copied(*input));
  }
  Tape tape;
  for (const Tensor& input : watched) tape.watch(input);
  Tensors results = call(*example.op, example.operands());
  results.insert(results.end(), written.begin(), written.end());
  const auto result =
      std::ranges::find_if(results, [&](const Tensor& one) { return tape.needs_gradient(one); });
  if (result == results.end()) return {};
  tape.backward(*result, Random().tensor(result->shape()).on(device));
  for (Tensor& input : watched) input = tape.gradient(input);
  return watched;
}

using EveryGpuGradient = testing::TestWithParam<std::string>;

// The kernels meet every example in the walk of the registry, so a few show that a rule runs here.
TEST_P(EveryGpuGradient, MatchesTheCpu) {
  int compared = 0;
  for (const Example& example : examples_of(GetParam())) {
    SCOPED_TRACE(example.text());
    const Tensors wanted = gradients_of(example, host());
    const auto is_empty = [](const Tensor& one) { return one.shape().count() == 0; };
    if (wanted.empty() || is_empty(wanted[0])) continue;
    expect_close(gradients_of(example, test_device()), wanted, 20 * example.tolerance);
    if (++compared == 3) break;
  }
  EXPECT_GT(compared, 0);
}

INSTANTIATE_TEST_SUITE_P(, EveryGpuGradient, testing::ValuesIn(differentiable_operators()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sprat
