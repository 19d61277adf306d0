// Whole decoders on a GPU: the emulated one, or that which SPRAT_TEST_DEVICE names.
#include <gmock/gmock.h>

#include <cmath>

#include "sprat/generate/generation.h"
#include "sprat/generate/head_drafter.h"
#include "sprat/generate/model_drafter.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/trials/profile.h"
#include "support/errors.h"
#include "support/test_device.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

using testing::HasSubstr;
using Logits = std::vector<std::vector<float>>;

const GenerationOptions greedy = {.sampling = {.temperature = 0}, .max_tokens = 6};

DecoderSpec expert_spec() {
  DecoderSpec spec = tiny_spec();
  spec.layers[1].feed_forward = nn::ExpertsSpec{.count = 6,
                                                .expert = {.hidden = 32},
                                                .routing = {.chosen = 2},
                                                .shared = nn::MlpSpec{.hidden = 32},
                                                .gates_shared = true};
  return spec;
}

DecoderSpec one_layer_spec(int64_t context = 320) {
  DecoderSpec spec = tiny_spec(context);
  spec.width = 32;
  spec.layers = {{nn::AttentionSpec{.heads = 1, .kv_heads = 1, .head_size = 32, .scoring = {0.2F}},
                  nn::MlpSpec{.hidden = 32}}};
  return spec;
}

Decoder on_gpu(const DecoderSpec& spec, const Format& format = formats::f16) {
  return tiny_decoder(format, spec, {&test_device()});
}

LogitsHandler collecting(Logits& logits) {
  return [&](int64_t, std::span<const float> row) { logits.emplace_back(row.begin(), row.end()); };
}

// Reads a prompt that passes the first page, and then a few tokens one by one.
Logits prompt_and_steps(const Decoder& decoder, const EngineOptions& options) {
  Engine engine(decoder, options);
  Sequence sequence(engine);
  Logits logits;
  sequence.append(some_tokens(36), 20, collecting(logits));
  engine.run();
  for (const Token token : some_tokens(4, 2)) {
    sequence.append({&token, 1});
    logits.push_back(sequence.logits());
  }
  return logits;
}

// The CPU's usual products would add the error of their own 8-bit activations.
Logits reference_logits(const Decoder& decoder, const EngineOptions& options) {
  for (const Algorithm* each : registry().algorithms()) registry().choose(each->op, "reference");
  Logits logits = prompt_and_steps(decoder, options);
  for (const Algorithm* each : registry().algorithms()) registry().choose(each->op, std::nullopt);
  return logits;
}

bool has_matrix_units() {
  static const bool found = [] {
    Profile profile;
    prompt_and_steps(on_gpu(one_layer_spec()), {});
    return std::ranges::any_of(profile.take(), [](const Profile::Entry& entry) {
      return entry.choice.algorithm->numerics.rounds_factors;
    });
  }();
  return found;
}

// For each token, relative to its largest logit. From the least to the greatest.
std::vector<float> sorted_errors(const Logits& found, const Logits& expected) {
  std::vector<float> errors;
  for (size_t token = 0; token < expected.size(); ++token) {
    float error = 0;
    float largest = 0;
    for (size_t i = 0; const float logit : expected[token]) {
      const float apart = std::abs(found.at(token).at(i++) - logit);
      error = std::isnan(apart) ? INFINITY : std::max(error, apart);
      largest = std::max(largest, std::abs(logit));
    }
    errors.push_back(error / largest);
  }
  std::ranges::sort(errors);
  return errors;
}

Completion generate(const Decoder& decoder, const GenerationOptions& options,
                    const EngineOptions& engine_options = {}) {
  Engine engine(decoder, engine_options);
  Sequence sequence(engine);
  const Generation generation(sequence, some_tokens(3), options);
  engine.run();
  return generation.completion();
}

// What the device was asked to do during `work`.
Counters counted(FunctionRef<void()> work) {
  const Counters before = test_device().counters();
  work();
  const Counters after = test_device().counters();
  return {after.launches - before.launches,   after.replays - before.replays,
          after.copies_in - before.copies_in, after.copies_out - before.copies_out,
          after.bytes_out - before.bytes_out, after.allocations - before.allocations};
}

class GpuDecoder : public testing::TestWithParam<std::string> {
 protected:
  DecoderSpec spec = GetParam() == "dense"    ? tiny_spec()
                     : GetParam() == "expert" ? expert_spec()
                                              : tiny_hybrid_spec();
};

INSTANTIATE_TEST_SUITE_P(, GpuDecoder, testing::Values("dense", "expert", "hybrid"),
                         [](const auto& test) { return test.param; });

// In small steps, with float weights and an f32 cache, neither side rounds anything.
const EngineOptions exact = {.batch = 4, .cache_type = CacheType::f32};

TEST_P(GpuDecoder, MatchesTheCpuCloselyWhereNothingIsRounded) {
  const Logits expected = prompt_and_steps(tiny_decoder(formats::f32, spec), exact);
  EXPECT_LT(sorted_errors(prompt_and_steps(on_gpu(spec, formats::f32), exact), expected).back(),
            1e-4);
}

TEST_P(GpuDecoder, MatchesTheCpuInOtherFormatsAndCaches) {
  for (const auto& [format, cache, median] : {std::tuple(&formats::f16, CacheType::f16, 0.003),
                                              {&formats::bf16, CacheType::q8_0, 0.015},
                                              {&formats::q8_0, CacheType::f16, 0.05},
                                              {&formats::q4_0, CacheType::f32, 0.05}}) {
    const EngineOptions options = {.cache_type = cache};
    const Decoder on_cpu = tiny_decoder(*format, spec);
    const Logits expected = reference_logits(on_cpu, options);
    const std::vector<float> errors =
        sorted_errors(prompt_and_steps(on_gpu(spec, *format), options), expected);
    const size_t middle = errors.size() / 2;
    // Without matrix units the prompt too has 8-bit activations, so it may err as the CPU does.
    const double of_cpu =
        has_matrix_units() ? 0 : sorted_errors(prompt_and_steps(on_cpu, options), expected)[middle];
    EXPECT_LT(errors[middle], std::max(median, of_cpu)) << format->name;
    // Rounding may tip a router's close choice, and that token's logits then differ widely.
    const size_t tipped = spec.find_experts() != nullptr ? 2 : 0;
    EXPECT_LT(errors[errors.size() - 1 - tipped], 5 * median) << format->name;
  }
}

TEST_P(GpuDecoder, MatchesTheCpuWhenItIsSplitWithIt) {
  const Logits expected = prompt_and_steps(tiny_decoder(formats::f32, spec), exact);
  const bool has_experts = spec.find_experts() != nullptr;
  for (const Placement& placement :
       {Placement{&test_device(), 1}, Placement{&test_device(), 3, has_experts}}) {
    if (!placement.is_split(spec)) continue;
    const Decoder decoder = tiny_decoder(formats::f32, spec, placement);
    Logits found;
    const Counters work = counted([&] { found = prompt_and_steps(decoder, exact); });
    EXPECT_LT(sorted_errors(found, expected).back(), 1e-4) << placement.layers;
    EXPECT_GT(work.launches, 0);
    EXPECT_EQ(work.replays, 0);
  }
}

// Two sequences pass the edge of a page at different steps. One is a fork that shares a page, and
// the other is cut back on the way.
Logits steps_across_page_edges(const Decoder& decoder, bool eager) {
  Engine engine(decoder, {.cached_contexts = 2, .eager = eager});
  Sequence first(engine);
  first.append(some_tokens(28));
  engine.run();
  Sequence second = first.fork();
  second.append(some_tokens(2, 2));
  first.mark(31);
  Logits logits;
  for (int step = 0; const Token token : some_tokens(10, 3)) {
    if (step == 6) first.truncate(31);
    first.append({&token, 1}, 1, collecting(logits));
    if (step++ < 6) second.append({&token, 1}, 1, collecting(logits));
    engine.run();
  }
  return logits;
}

TEST_P(GpuDecoder, ReplayGivesTheBitsOfEagerStepsAcrossPageEdges) {
  const Decoder decoder = on_gpu(spec, formats::q8_0);
  Logits eager;
  Logits replayed;
  EXPECT_EQ(counted([&] { eager = steps_across_page_edges(decoder, true); }).replays, 0);
  EXPECT_EQ(counted([&] { replayed = steps_across_page_edges(decoder, false); }).replays, 4 + 3);
  EXPECT_EQ(eager.size(), 16);
  EXPECT_TRUE(replayed == eager);
}

TEST(GpuSteps, AThousandAllocateNothingAndReadBackOnlyTheirTokens) {
  const Decoder decoder = on_gpu(one_layer_spec(1024), formats::q8_0);
  Engine engine(decoder);
  Sequence sequence(engine);
  const Generation generation(sequence, some_tokens(1),
                              {.sampling = {.temperature = 0}, .max_tokens = 1002});
  engine.step();
  engine.step();
  const Counters work = counted([&] { engine.run(); });
  EXPECT_EQ(generation.completion().tokens.size(), 1002);
  EXPECT_EQ(work.allocations, 0);
  EXPECT_EQ(work.launches, 0);
  EXPECT_EQ(work.replays, 1000);
  EXPECT_EQ(work.copies_in, 1000);
  EXPECT_EQ(work.copies_out, 1000);
  EXPECT_EQ(work.bytes_out, 1000 * sizeof(Token));
}

TEST(GpuSteps, TheTopTokenIsTheOneThatTheSamplerWouldTake) {
  const Decoder decoder = on_gpu(one_layer_spec());
  GenerationOptions with_logits = greedy;
  with_logits.logprobs = true;
  const std::vector<Token> expected = generate(decoder, with_logits).tokens;
  EXPECT_EQ(generate(decoder, greedy).tokens, expected);

  GenerationOptions suppressing = greedy;
  suppressing.sampling.suppressed = {expected.front()};
  EXPECT_NE(generate(decoder, suppressing).tokens.front(), expected.front());

  // Sharing steps with a sequence that needs its logits changes nothing for either.
  Engine engine(decoder);
  Sequence sequences[] = {Sequence(engine), Sequence(engine)};
  const Generation first(sequences[0], some_tokens(3), greedy);
  const Generation second(sequences[1], some_tokens(3), with_logits);
  engine.run();
  EXPECT_EQ(first.completion().tokens, expected);
  EXPECT_EQ(second.completion().tokens, expected);
}

TEST(GpuSteps, LogitsThatAreNotFiniteGiveTheSamplersError) {
  DecoderSpec spec = one_layer_spec();
  spec.logit_scale = INFINITY;
  EXPECT_THAT(error_of([&] { generate(on_gpu(spec), greedy); }), HasSubstr("gave a logit of"));
}

TEST(GpuSteps, SpeculationKeepsTheTokensWholeOrSplit) {
  DecoderSpec spec = one_layer_spec();
  spec.layers.push_back(spec.layers[0]);
  spec.draft_layer = spec.layers[0];
  GenerationOptions options = greedy;
  options.max_tokens = 12;
  const std::vector<Token> expected =
      generate(tiny_decoder(formats::f32, spec), options, exact).tokens;
  for (const int64_t layers : {2, 1}) {
    const Decoder decoder = tiny_decoder(formats::f32, spec, {&test_device(), layers});
    options.drafter = std::make_shared<HeadDrafter>(decoder, 32, CacheType::f32);
    EXPECT_EQ(generate(decoder, options, exact).tokens, expected);
    options.drafter = std::make_shared<ModelDrafter>(decoder, exact);
    const Completion drafted = generate(decoder, options, exact);
    EXPECT_EQ(drafted.tokens, expected);
    EXPECT_GT(drafted.accepted_drafts, 3);
  }
}

TEST(GpuSteps, AreNotReplayedPastAWatcherOrAChangeOfAlgorithm) {
  const Decoder decoder = on_gpu(one_layer_spec());
  Engine engine(decoder);
  Sequence sequence(engine);
  const auto replays_in = [&](int steps) {
    sequence.truncate(0);
    const auto take_steps = [&] {
      for (const Token token : some_tokens(steps)) {
        sequence.append({&token, 1});
        sequence.logits();
      }
    };
    return counted(take_steps).replays;
  };
  EXPECT_EQ(replays_in(3), 2);
  {
    const Profile profile;
    EXPECT_EQ(replays_in(3), 0);
  }
  EXPECT_EQ(replays_in(3), 2);
  registry().choose("norm", "reference");
  EXPECT_THAT(error_of([&] { replays_in(1); }), HasSubstr("norm=reference does not run on"));
  registry().choose("norm", std::nullopt);
  EXPECT_EQ(replays_in(3), 2);
}

TEST(Replayer, KeepsOnlyThePlansThatWereUsedLast) {
  Replayer replayer(test_device());
  const Tensor table = Tensor::of(std::vector<float>{10, 11, 12}, test_device());
  const auto times_computed = [&](int64_t key, int32_t index) {
    int times = 0;
    const auto work = [&](const Tensor& inputs) {
      ++times;
      return std::vector{nn::take_rows(table, inputs)};
    };
    std::vector<float> found;
    replayer.run({key}, {&index, 1}, work)[0].copy_to_host(found);
    EXPECT_THAT(found, testing::ElementsAre(10 + index));
    return times;
  };
  for (size_t key = 0; key <= Replayer::most_plans; ++key) {
    EXPECT_EQ(times_computed(key, 0) + times_computed(key, 1), 2);
    EXPECT_EQ(times_computed(0, 2), 0);
  }
  EXPECT_EQ(times_computed(2, 2), 0);
  EXPECT_EQ(times_computed(1, 2), 1);
}

TEST(GpuDevice, RefusesCopiesAndWaitsWhileItRecords) {
  Device& device = test_device();
  const Tensor x = Tensor::of(std::vector<float>{1, 2}, device);
  const auto refusal = [&](FunctionRef<void()> work) {
    return error_of([&] { device.record(work); });
  };
  EXPECT_THAT(refusal([&] { x.on(host()); }), HasSubstr("no copy or wait"));
  EXPECT_THAT(refusal([&] { Random().tensor({2}).on(device); }), HasSubstr("no copy or wait"));
  EXPECT_THAT(refusal([&] { device.synchronize(); }), HasSubstr("no copy or wait"));
  EXPECT_EQ(x.on(host()).data<float>()[1], 2);
}

TEST(GpuDevice, ReportsAnIndexOutOfRangeAtTheNextWaitAndGoesOn) {
  Device& device = test_device();
  const Tensor table = Tensor::of(std::vector<float>{10, 11}, device);
  nn::take_rows(table, Tensor::of(std::vector<int32_t>{2}, device));
  EXPECT_THAT(error_of([&] { device.synchronize(); }), HasSubstr("a row that is out of range"));
  const Tensor row = nn::take_rows(table, Tensor::of(std::vector<int32_t>{1}, device));
  EXPECT_EQ(*row.on(host()).data<float>(), 11);
}

TEST(EmulatorDeathTest, HostCodeCannotReadItsMemory) {
  if (test_device().kind() != DeviceKind::emulated) GTEST_SKIP() << "this is a real card";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Tensor x = Tensor::of(std::vector<float>{1}, test_device());
  EXPECT_EQ(*x.on(host()).data<volatile float>(), 1);
  EXPECT_DEATH([[maybe_unused]] const float value = *x.data<volatile float>(), "");
}

}  // namespace
}  // namespace sprat
