// The habits and lifetimes of the public interface. tests/python/ checks its numbers with PyTorch.
#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "sprat/ops/tape.h"
#include "sprat/sprat.h"
#include "support/errors.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Autograd : testing::Test {
  std::vector<float> slopes() const { return x.grad().to_vector(); }

  Tensor x = tensor({1, 2, 3}).requires_grad_();
};

struct TinyLanguageModel : nn::Layer {
  TinyLanguageModel() { head.weight = embedding.weight; }

  nn::Members members() override {
    return {{"embedding", embedding},
            {"blocks", blocks},
            {"head", head},
            nn::Member::buffer("places", places)};
  }

  Tensor states(const Tensor& tokens) const {
    Tensor y = embedding(tokens) + places;
    for (const auto& block : blocks) {
      y = recomputed([&block, y] { return Tensors{block(y, {.is_causal = true})}; })[0];
    }
    return y.flatten(0, 1);
  }

  Tensor forward(const Tensor& tokens) const override { return head(states(tokens)); }

  nn::Embedding embedding{11, 8};
  Tensor places = randn({5, 8});
  std::vector<nn::TransformerEncoderLayer> blocks = {{8, 2, {.dim_feedforward = 16}},
                                                     {8, 2, {.dim_feedforward = 16}}};
  nn::Linear head{8, 11, false};
};

TEST_F(Autograd, TwoLossesWorkInEitherOrderAndAddUp) {
  const Tensor first = (x * x).sum();
  const Tensor second = (10 * x[1]).sum();
  EXPECT_FALSE(x.grad().defined());
  first.backward();
  EXPECT_THAT(slopes(), ElementsAre(2, 4, 6));
  second.backward();
  EXPECT_THAT(slopes(), ElementsAre(2, 14, 6));
}

TEST_F(Autograd, ASharedPartIsFreedUnlessItIsRetained) {
  const Tensor square = x * x;
  square.sum().backward({}, true);
  square.backward(tensor({1, 0, 0}));
  EXPECT_THAT(error_of([&] { (square + x).sum().backward(); }), HasSubstr("earlier backward()"));
  EXPECT_THAT(slopes(), ElementsAre(4, 4, 6));
}

TEST_F(Autograd, WhatWasSavedGoesWithTheResultOrWithTheWalk) {
  for (const bool walks : {false, true}) {
    Tensor y = exp(x);  // which saves its own result
    const auto saved = y.storage();
    y = y.sum();
    EXPECT_FALSE(saved.expired());
    if (walks) {
      y.backward();
    } else {
      y = y.detach();
    }
    EXPECT_TRUE(saved.expired());
  }
}

TEST_F(Autograd, ALongChainNeedsNoDeepStack) {
  for (const bool walks : {false, true}) {
    Tensor y = x;
    for (int i = 0; i < 100'000; ++i) y = y + x;
    if (walks) y.sum().backward();
  }
  EXPECT_THAT(slopes(), testing::Each(100'001));
}

TEST_F(Autograd, NoGradBelongsToItsThreadAndNoTapeIsLeftActive) {
  Tensor loss;
  {
    const NoGrad paused;
    EXPECT_FALSE((x * 2).requires_grad());
    std::thread([&] { loss = (x * 2).sum(); }).join();
  }
  EXPECT_EQ(Tape::active(), nullptr);
  loss.backward();
  EXPECT_THAT(slopes(), testing::Each(2));
}

TEST_F(Autograd, FreezingACopyFreezesTheLeaf) {
  Tensor(x).requires_grad_(false);
  EXPECT_FALSE((x * 2).requires_grad());
  x.requires_grad_();
  (x * x.detach()).sum().backward();
  EXPECT_THAT(slopes(), ElementsAre(1, 2, 3));
}

TEST_F(Autograd, WritingToOneGradientLeavesAnotherAlone) {
  const Tensor other = zeros({3}).requires_grad_();
  (x + other).sum().backward();
  copy(zeros({3}), other.grad());
  EXPECT_THAT(other.grad().to_vector(), testing::Each(0));
  EXPECT_THAT(slopes(), testing::Each(1));
}

TEST_F(Autograd, AWriteSpoilsOnlyTheLossesThatSavedItsTarget) {
  const Tensor factors = ones({3});
  const Tensor scaled = (x * factors).sum();
  const Tensor square = (x * x).sum();
  const Tensor plain = x.sum();
  copy(zeros({1}), factors.slice(0, 2));
  EXPECT_THAT(error_of([&] { scaled.backward(); }), HasSubstr("has since been written to"));
  square.backward({}, true);
  optim::SGD({x}, 0.5).step();
  EXPECT_THAT(x.to_vector(), testing::Each(0));
  EXPECT_THAT(error_of([&] { square.backward(); }), HasSubstr("has since been written to"));
  plain.backward();
  EXPECT_THAT(slopes(), ElementsAre(3, 5, 7));
}

TEST_F(Autograd, MistakesAreNamed) {
  const auto expect = [](const auto& mistake, const char* message) {
    EXPECT_THAT(error_of(mistake), HasSubstr(message));
  };
  expect([&] { (x * 2).backward(); }, "take its sum or mean first");
  expect([&] { x.detach().sum().backward(); }, "no tensor that requires a gradient");
  expect([&] { (x * 2).grad(); }, "is not a leaf");
  expect([&] { (x * 2).requires_grad_(false); }, "is not a leaf");
  expect([&] { arange(3).requires_grad_(); }, "expected contiguous floats, not i32 [3]");
  expect([&] { copy(x, zeros({3})); }, "since it needs a gradient");
  expect([&] { copy(zeros({3}), x * 2); }, "which needs a gradient");
  expect([&] { x.set_grad(zeros({2})); }, "expected floats [3]");
  expect([&] { optim::AdamW({x}).step(); }, "no parameter has a gradient");
  expect([&] { optim::AdamW({ones({2})}).step(); }, "call requires_grad_()");
  expect([&] { optim::AdamW({x, x}); }, "given twice");
  expect([&] { x + Tensor(); }, "not an undefined one");
  expect([&] { x[tensor({0})]; }, "indices should be i32");
  expect([&] { nn::Sequential{nn::ReLU()}[1]; }, "layer 1 is out of range");
}

TEST(Modules, NameTheirTensorsAndCountTiedOnesOnce) {
  TinyLanguageModel model;
  const auto named = model.named_parameters();
  ASSERT_EQ(named.size(), 25);
  EXPECT_EQ(named[0].first, "embedding.weight");
  EXPECT_EQ(named[24].first, "blocks.1.norm2.bias");
  const StateDict state = model.state_dict();
  EXPECT_EQ(state.size(), 27);
  EXPECT_TRUE(state.contains("places") && state.contains("head.weight"));
  model.eval();
  EXPECT_FALSE(model.blocks[1].self_attn.is_training());
}

// With dropout, which a recomputed block must draw again, and a chunked loss.
TEST(Modules, GiveTheSameBitsUnderATapeAndOnAnyThreads) {
  const auto gradients = [](bool taped, int threads) {
    set_thread_count(threads);
    manual_seed(3);
    const TinyLanguageModel model;
    const Tensor tokens = randint(0, 11, {40, 5});
    const auto loss = [&] {
      return nn::functional::chunked_cross_entropy(model.states(tokens), model.head,
                                                   tokens.flatten(), {.chunk_tokens = 64});
    };
    Tensors all = model.parameters();
    if (taped) {
      Tape tape;
      for (const Tensor& parameter : all) tape.watch(parameter);
      tape.backward(loss());
      for (Tensor& each : all) each = tape.gradient(each).flatten();
    } else {
      loss().backward();
      for (Tensor& each : all) each = each.grad().flatten();
    }
    all.push_back(randn({40'000}));
    return cat(all).to_vector();
  };
  const int before = thread_count();
  const std::vector<float> plain = gradients(false, 1);
  EXPECT_NE(plain[0], 0);
  EXPECT_TRUE(plain == gradients(true, 1));
  EXPECT_TRUE(plain == gradients(false, 3));
  set_thread_count(before);
}

}  // namespace
}  // namespace sprat
