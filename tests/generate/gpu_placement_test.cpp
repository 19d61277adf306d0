// How a model's parts and its cache are shared out. No device is touched.
#include <gmock/gmock.h>

#include "sprat/generate/capacity.h"
#include "support/errors.h"
#include "support/test_device.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

constexpr int64_t plenty = int64_t{1} << 40;

TEST(Placement, PutsTheLastLayersAndTheOutputOnTheGpu) {
  DecoderSpec spec = tiny_hybrid_spec();
  const auto on_gpu = [&](const Placement& placement) {
    std::vector<std::string_view> names = {
        "embed_tokens.weight",      "layers.2.conv.in_proj.weight",
        "layers.3.mlp.gate.weight", "layers.3.mlp.experts.up_proj.weight",
        "layers.4.draft.fc.weight", "norm.weight"};
    std::string marks;
    for (const auto name : names) marks += placement.of_tensor(spec, name).is_host() ? '.' : 'G';
    return marks;
  };
  Device* gpu = &test_device();
  EXPECT_EQ(on_gpu({gpu}), "GGGGGG");
  EXPECT_EQ(on_gpu({gpu, 4}), "GGGGGG");
  EXPECT_EQ(on_gpu({gpu, 1}), "..GGGG");
  EXPECT_EQ(on_gpu({gpu, 4, true}), ".GG.GG");
  EXPECT_EQ(on_gpu({gpu, 0}), "......");
  spec.tied = true;
  EXPECT_EQ(on_gpu({gpu, 1}), "G.GGGG");
  EXPECT_FALSE(Placement(gpu, 2, true).is_split(tiny_spec()));
}

TEST(GpuCache, ByDefaultTakesMoreThanAQuarterOnlyForAUsualContext) {
  const DecoderSpec spec = tiny_spec(1 << 20);
  const int64_t token = spec.cache_bytes(CacheType::f16, 1);
  const auto context = [&](int64_t room, std::optional<int64_t> asked = {}) {
    return fit_cache(spec, {.context = asked}, {0, room * token}, {&test_device()}).context;
  };
  EXPECT_EQ(context(1 << 22), 1 << 20);
  EXPECT_NEAR(context(1 << 20), 1 << 18, 1 << 13);
  EXPECT_EQ(context(1 << 16), 1 << 15);
  EXPECT_NEAR(context(1 << 12), 1 << 12, 1 << 7);
  EXPECT_EQ(context(1 << 20, 1 << 20), 1 << 20);
}

TEST(GpuCache, OfASplitModelMustFitOnBothSides) {
  const DecoderSpec spec = tiny_spec();
  const int64_t layer_page = spec.cache_bytes(CacheType::f16, page_positions) / 2;
  const Placement split = {&test_device(), 1};
  EXPECT_EQ(fit_cache(spec, {}, {3 * layer_page, plenty}, split).context, 3 * page_positions);
  EXPECT_EQ(fit_cache(spec, {}, {plenty, 2 * layer_page}, split).context, 2 * page_positions);
  const EngineOptions many = {.context = page_positions, .cached_contexts = 100};
  EXPECT_EQ(fit_cache(spec, many, {plenty, 7 * layer_page}, split).groups[0].pages, 7);
  EXPECT_THAT(error_of([&] { fit_cache(spec, {.context = 320}, {plenty, layer_page}, split); }),
              testing::HasSubstr("a context of 320 tokens needs"));
}

}  // namespace
}  // namespace sprat
