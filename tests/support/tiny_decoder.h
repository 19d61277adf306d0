#pragma once

#include <functional>

#include "sprat/models/decoder.h"
#include "sprat/ops/examples/random.h"

namespace sprat {

inline constexpr int64_t tiny_window = 21;

inline DecoderSpec tiny_spec(int64_t context = 320) {
  using nn::AttentionSpec;
  const nn::MlpSpec mlp = {.hidden = 96};
  return {.vocabulary = 101,
          .width = 64,
          .context = context,
          .norm = {.epsilon = 1e-5F},
          .layers = {{AttentionSpec{.heads = 4, .kv_heads = 2, .head_size = 16, .scoring = {0.25F}},
                      mlp},
                     {AttentionSpec{.heads = 2, .kv_heads = 1, .head_size = 32, .scoring = {0.2F}},
                      mlp}},
          .ropes = {{.frequencies = {1, 0.3F, 0.1F, 0.03F, 0.01F}}}};
}

/// Has every kind of cache: a window, recurrent states and a latent one. It also has a draft head.
inline DecoderSpec tiny_hybrid_spec(int64_t context = 320) {
  DecoderSpec spec = tiny_spec(context);
  spec.draft_layer = spec.layers[0];
  std::get<nn::AttentionSpec>(spec.layers[0].mixer).scoring.window = tiny_window;
  const nn::ExpertsSpec experts = {.count = 5, .expert = {.hidden = 32}, .routing = {.chosen = 2}};
  const nn::LatentAttentionSpec latent = {.heads = 2,
                                          .latent_size = 32,
                                          .plain_size = 32,
                                          .rotary_size = 10,
                                          .value_size = 16,
                                          .scale = 0.1F,
                                          .norm = spec.norm};
  spec.layers[1].mixer = latent;
  spec.layers.push_back({nn::ShortConvSpec{.channels = 64, .taps = 3}, nn::MlpSpec{.hidden = 32}});
  spec.layers.push_back({nn::GatedDeltaSpec{{1, 16, 2, 16}, 4, spec.norm}, experts});
  return spec;
}

/// Random ones of the tiny vocabulary.
inline std::vector<int32_t> some_tokens(int64_t count, uint32_t seed = 1) {
  return Random(seed).indices(count, 101);
}

/// A decoder with random weights, the same each time.
inline Decoder tiny_decoder(const Format& format, const DecoderSpec& spec = tiny_spec(),
                            const Placement& placement = {}) {
  struct RandomWeights final : WeightSource {
    bool has(const std::string&) const override { return false; }
    Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                  Sensitivity) override {
      return random.weight(*format, rows.count(), columns, 0.2F).on(device_of(name));
    }
    Tensor vector(const std::string& name, const Rows& rows) override {
      std::vector<float> values = random.floats(rows.count());
      for (float& value : values) value = name.ends_with("rates") ? -value * value / 10 : value;
      return Tensor::of(values, device_of(name));
    }

    const Format* format = nullptr;
    std::function<Device&(const std::string&)> device_of;
    Random random;
  } weights;
  weights.format = &format;
  weights.device_of = [&](const std::string& name) -> Device& {
    return placement.of_tensor(spec, name);
  };
  return {spec, weights, placement};
}

}  // namespace sprat
