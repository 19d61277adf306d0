#include "sprat/ops/tape.h"

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "sprat/api/clipping.h"
#include "sprat/api/optim.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/top_token.h"
#include "sprat/ops/trials/outcome.h"
#include "support/errors.h"
#include "support/tiny_transformer.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor matrix(int64_t rows, const std::vector<float>& values) {
  return Tensor::of(values).reshaped({rows, std::ssize(values) / rows});
}

Tensor sum(const Tensor& x) { return ops::summed_to(x, {}); }

Tensor squared(const Tensor& x) { return ops::multiplied(x, x); }

struct Training : testing::Test {
  Training() { register_builtins(); }
};

struct Taped : Training {
  Taped() { tape.watch(x); }

  std::vector<double> slopes() { return elements_of(tape.gradient(x)); }

  Tape tape;
  Tensor x = matrix(2, {1, 2, 3, 4, 5, 6});
};

TEST_F(Taped, ViewsOfOneTensorAddUp) {
  const Tensor column = x.transposed(0, 1).rows(1, 1);                               // 2 and 5
  const Tensor repeated = x.reshaped({3, 2}).narrowed(1, 0, 1).expanded({4, 3, 5});  // 1, 3 and 5
  const Tensor row = x.rows(1, 1);
  tape.backward(ops::added(ops::added(sum(squared(column)), sum(repeated)),
                           ops::added(sum(row), sum(x), 100)));
  EXPECT_THAT(slopes(), ElementsAre(120, 104, 120, 200, 230, 200));
}

TEST_F(Taped, WalksAddUpAndLeaveEarlierGradientsAlone) {
  tape.backward(sum(x.rows(0, 1)));
  const Tensor early = tape.gradient(x);
  tape.backward(x.narrowed(1, 2, 1), matrix(2, {10, 20}));
  EXPECT_THAT(elements_of(early), ElementsAre(1, 1, 1, 0, 0, 0));
  EXPECT_THAT(slopes(), ElementsAre(1, 1, 11, 0, 0, 20));
}

TEST_F(Taped, NarrowFloatsHaveWideGradients) {
  const Tensor narrow(DType::bf16, x.shape());
  call(ops::Copy(), {x, narrow});
  const Tensor normal = call(ops::Norm(false, 0), {narrow, narrow, {}, {}})[1];
  tape.backward(sum(squared(normal)));
  EXPECT_THAT(slopes(), ElementsAre(8, 16, 24, 32, 40, 48));
}

TEST_F(Taped, RecordsOnlyWhatNeedsAGradient) {
  EXPECT_FALSE(tape.needs_gradient(squared(matrix(1, {1, 2}))));
  call(ops::TopToken(), {x});
  std::thread([&] { squared(x); }).join();
  {
    const NoGrad paused;
    squared(x);
  }
  EXPECT_EQ(tape.size(), 0);
  EXPECT_THAT(slopes(), testing::Each(0));
  EXPECT_TRUE(tape.needs_gradient(squared(x).rows(1, 1)));
  EXPECT_EQ(tape.size(), 1);
}

TEST_F(Taped, MemoryThatIsUsedAgainIsANewTensor) {
  for (int i = 0; i < 4; ++i) {
    squared(x);
    EXPECT_FALSE(tape.needs_gradient(Tensor(DType::f32, x.shape())));
  }
}

TEST_F(Taped, KeepsOnlyWhatAGradientNeedsAndOnlyUntilTheWalkPasses) {
  Tensor y = ops::added(x, x);
  const auto unneeded = y.storage();
  y = ops::matrix_product(y, matrix(3, {1, 2, 3}));
  EXPECT_TRUE(unneeded.expired());

  std::weak_ptr<const std::byte> needed;
  std::vector<bool> gone_at_each_run;
  y = recomputed([&, y] {
    gone_at_each_run.push_back(needed.expired());
    return Tensors{squared(y)};
  })[0];
  needed = y.storage();
  y = sum(squared(y));
  EXPECT_FALSE(needed.expired());
  tape.backward(y);
  EXPECT_THAT(gone_at_each_run, ElementsAre(true, true));
  EXPECT_EQ(tape.size(), 0);
}

TEST_F(Taped, ARecomputedBlockKeepsNothingAndMayReturnViewsAndItsInput) {
  std::weak_ptr<const std::byte> inner;
  const Tensors out = recomputed([&] {
    const Tensor doubled = ops::added(x, x);
    inner = doubled.storage();
    const Tensor y = recomputed([doubled] { return Tensors{squared(doubled)}; })[0];
    return Tensors{y.rows(1, 1), x, y.narrowed(1, 0, 1)};
  });
  EXPECT_TRUE(inner.expired());
  EXPECT_EQ(tape.size(), 1);
  tape.backward(ops::added(ops::added(sum(out[0]), sum(out[1])), sum(out[2])));
  EXPECT_THAT(slopes(), ElementsAre(9, 1, 1, 65, 41, 49));
}

TEST_F(Taped, ChunksOfLogitsAreNeverAliveTogether) {
  std::weak_ptr<const std::byte> last;
  int chunks = 0;
  const auto head = [&](const Tensor& rows) {
    EXPECT_TRUE(last.expired());
    Tensor logits = squared(rows);
    last = logits.storage();
    ++chunks;
    return logits;
  };
  const Tensor targets = Tensor::of(std::vector<int32_t>{0, 1, -1, 1, 0, 0});
  const Tensor loss = nn::functional::chunked_cross_entropy(x.reshaped({6, 1}).expanded({6, 2}),
                                                            head, targets, {.chunk_tokens = 2});
  EXPECT_EQ(chunks, 3);
  EXPECT_TRUE(last.expired());
  EXPECT_NEAR(element(loss, 0), std::log(2), 1e-6);
}

TEST_F(Taped, ABatchWithNoTargetsHasNoLoss) {
  const Tensor targets = Tensor::of(std::vector<int32_t>{-1, -100});
  for (const bool fused : {false, true}) {
    const Tensor loss =
        fused ? linear_cross_entropy(x, x, targets) : nn::functional::cross_entropy(x, targets);
    tape.backward(loss);
    EXPECT_EQ(element(loss, 0), 0);
  }
  EXPECT_THAT(slopes(), testing::Each(0));
}

TEST_F(Taped, AGradientIsNeverCutSilently) {
  const Tensor positions = Tensor::of(std::vector<int32_t>{1});
  EXPECT_THAT(error_of([&] { call(ops::Rotations(), {positions, x.reshaped({6})}); }),
              HasSubstr("rotations has no gradient for its input 1, f32 [6]"));
  const Tensor q = x.reshaped({1, 2, 1, 3});
  EXPECT_THAT(
      error_of([&] { call(ops::FlashAttention(1), {q, q, q, x.narrowed(1, 0, 2), {}, {}}); }),
      HasSubstr("flash_attention has no gradient for its input 3"));
  const Tensor log_sum_exp = call(ops::CrossEntropy(), {x.rows(0, 1), positions})[1];
  EXPECT_THAT(error_of([&] { tape.backward(sum(log_sum_exp)); }),
              HasSubstr("cross_entropy has no gradient for its output 1"));

  Tensor escaped;
  recomputed([&] { return Tensors{squared(escaped = squared(x))}; });
  EXPECT_THAT(error_of([&] { tape.backward(sum(escaped)); }), HasSubstr("did not return it"));
  const Tensor loss = sum(squared(x));
  tape.backward(loss);
  EXPECT_THAT(error_of([&] { tape.backward(loss); }), HasSubstr("made before the last walk"));

  const Tensor larger = matrix(3, std::vector<float>(9));
  EXPECT_THAT(
      error_of([&] { call(ops::Copy(), {x.rows(0, 1), larger.transposed(0, 1).rows(0, 1)}); }),
      HasSubstr("when it writes to a strided view"));
  call(ops::Copy(), {x, larger.rows(1, 2)});
  EXPECT_THAT(error_of([&] { squared(larger); }), HasSubstr("only part of f32 [1, 9] needs"));
}

TEST_F(Taped, WritesThatWouldSpoilAGradientAreRefused) {
  const Tensor constant = matrix(2, {1, 1, 1, 1, 1, 1});
  const auto overwrite = [&](const Tensor& target) {
    return error_of([&] { call(ops::Copy(), {matrix(1, {7, 7, 7}), target.rows(1, 1)}); });
  };
  EXPECT_THAT(overwrite(x), HasSubstr("copy cannot write to f32 [1, 3], which needs a gradient"));
  const Tensor y = recomputed([&] { return Tensors{ops::multiplied(x, constant)}; })[0];
  EXPECT_THAT(overwrite(y), HasSubstr("needs a gradient"));
  EXPECT_THAT(overwrite(constant), HasSubstr("was saved for a gradient"));
  tape.backward(sum(y));
  EXPECT_THAT(slopes(), testing::Each(1));
  EXPECT_THAT(overwrite(constant), HasSubstr("nothing was thrown"));
  EXPECT_THAT(error_of([&] { optim::SGD({x}).step({{constant}}, 1); }),
              HasSubstr("sgd cannot write"));
}

TEST_F(Taped, MistakesAreNamed) {
  const Tensor other = matrix(1, {1});
  EXPECT_THAT(error_of([] { const Tape second; }), HasSubstr("has a tape already"));
  EXPECT_THAT(error_of([&] { tape.watch(x.transposed(0, 1)); }), HasSubstr("only contiguous"));
  EXPECT_THAT(error_of([&] { tape.watch(squared(x)); }), HasSubstr("a recorded call made"));
  EXPECT_THAT(error_of([&] { tape.gradient(other); }), HasSubstr("is not watched"));
  EXPECT_THAT(error_of([&] { tape.backward(other); }), HasSubstr("depends on no watched tensor"));
  EXPECT_THAT(error_of([&] { tape.backward(x); }), HasSubstr("should have its shape"));
  EXPECT_THAT(error_of([&] { nn::functional::mse_loss(x, other); }), HasSubstr("not f32 [1, 1]"));
  EXPECT_THAT(
      error_of([&] { nn::functional::cross_entropy(x, Tensor::of(std::vector<int32_t>{0, 3})); }),
      HasSubstr("target 3 is out of range"));
  EXPECT_THAT(error_of([&] { optim::AdamW({x}).step({{other}}, 1); }),
              HasSubstr("gradient 0 should be floats [2, 3]"));
  Tensors spoilt = {matrix(1, {1, NAN})};
  EXPECT_THAT(error_of([&] { optim::clip_gradient_norm(spoilt, 1); }), HasSubstr("norm is"));
}

TEST_F(Training, ActivationsAreNotRounded) {
  Random random;
  const Tensor x = random.tensor({3, 64});
  const Weight weight = random.weight(formats::q4_0, 20, 64);
  const Tensor served = call(ops::Linear(), {x, weight, {}})[0];
  const Tensor exact = call(ops::Linear(), {x, weight, {}}, "reference")[0];
  Tape tape;
  tape.watch(x);
  const Tensor trained = call(ops::Linear(), {x, weight, {}})[0];
  const auto error = [&](const Tensor& y) {
    double total = 0;
    for (int64_t i = 0; i < y.shape().count(); ++i)
      total += std::abs(element(y, i) - element(exact, i));
    return total;
  };
  EXPECT_LT(error(trained), error(served) / 100);
}

TEST_F(Training, DropoutKeepsItsShareAndSeedsAreIndependent) {
  const Tensor ones = ops::filled({100, 1000}, 1, host());
  const auto dropped = [&](const std::vector<int32_t>& seed) {
    return call(ops::Dropout(0.25F), {ones, Tensor::of(seed)})[0];
  };
  const auto mean = [](const Tensor& x) { return element(sum(x), 0) / x.shape().count(); };
  const Tensor first = dropped({1, 2});
  EXPECT_THAT(elements_of(first), testing::Each(testing::AnyOf(0, 1 / 0.75F)));
  EXPECT_NEAR(mean(first), 1, 0.01);
  EXPECT_NEAR(mean(ops::multiplied(first.narrowed(1, 0, 999), first.narrowed(1, 1, 999))), 1, 0.02);
  for (const std::vector<int32_t>& seed : {std::vector{1, 3}, {2, 1}, {1, 2, 0}}) {
    EXPECT_NEAR(mean(ops::multiplied(first, dropped(seed))), 1, 0.02);
  }
}

TEST_F(Training, BitsDependOnNeitherThreadsNorRecomputation) {
  const auto trained = [](int threads, bool recomputes) {
    set_thread_count(threads);
    TinyTransformer model(400);
    model.recomputes = recomputes;
    model.dropout = 0.1F;
    optim::AdamW optimiser(model.parameters());
    Tensors all;
    for (int step = 0; step < 2; ++step) {
      all = model.gradients_and_losses();
      const auto gradients = std::span(all).first(model.trained.size());
      optim::clip_gradient_norm(gradients, 1);
      optimiser.step(gradients, 0.01);
    }
    all.insert(all.end(), optimiser.parameters().begin(), optimiser.parameters().end());
    return all;
  };
  const int before = thread_count();
  const Outcome plain = {trained(1, false)};
  EXPECT_TRUE(same_bits(plain, {trained(3, false)}));
  EXPECT_TRUE(same_bits(plain, {trained(1, true)}));
  EXPECT_TRUE(same_bits(plain, {trained(3, true)}));
  set_thread_count(before);
}

}  // namespace
}  // namespace sprat
