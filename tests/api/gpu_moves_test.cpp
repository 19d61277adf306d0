#include <gmock/gmock.h>

#include <cmath>

#include "sprat/ops/tape.h"
#include "sprat/sprat.h"
#include "support/test_device.h"

namespace sprat {
namespace {

using testing::ElementsAre;

Tensor there_and_back(const Tensor& x) {
  const Tensor moved = x.transpose(0, 1).slice(0, 1).to(test_device().name());
  EXPECT_EQ(moved.device_name(), test_device().name());
  return (add(moved, moved).to("cpu") * tensor({1, 10})).sum();
}

TEST(Moves, CarryTheGradient) {
  const Tensor x = ones({2, 2}).requires_grad_();
  there_and_back(x).backward();
  EXPECT_THAT(x.grad().to_vector(), ElementsAre(0, 2, 0, 20));

  Tape tape;
  tape.watch(x);
  tape.backward(there_and_back(x));
  EXPECT_THAT(tape.gradient(x).to_vector(), ElementsAre(0, 2, 0, 20));
}

TEST(Moves, AreAllThatAGpuDoesToPlainF64) {
  const Tensor wide = tensor({3e9, -INFINITY}).to(DType::f64).on(test_device());
  EXPECT_THAT(wide.to_vector(), ElementsAre(3e9F, -INFINITY));

  const auto refuses = testing::ThrowsMessage<Error>(testing::HasSubstr("no f64"));
  EXPECT_THAT([&] { wide.clone(); }, refuses);
  EXPECT_THAT([&] { wide.to(DType::f32); }, refuses);
  EXPECT_THAT([&] { tensor({1}).on(test_device()).to(DType::f64); }, refuses);
}

TEST(Moves, KeepAModulesTiesAndFrozenParameters) {
  nn::MLP model({3, 3, 3});
  model.layers[1].weight = model.layers[0].weight;
  model.layers[1].bias.requires_grad_(false);
  const std::vector<float> before = model.layers[1].weight.to_vector();
  model.to(test_device().name());
  ASSERT_EQ(model.parameters().size(), 3);
  for (const auto& [name, parameter] : model.named_parameters()) {
    EXPECT_EQ(parameter.device_name(), test_device().name());
    EXPECT_EQ(parameter.requires_grad(), name != "layers.1.bias");
  }
  EXPECT_EQ(model.layers[1].weight.to_vector(), before);
}

}  // namespace
}  // namespace sprat
