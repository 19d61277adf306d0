#pragma once

#include "sprat/models/decoder.h"
#include "support/random.h"

namespace sprat {

/// A random decoder of two layers, which differ in their heads and so make two cache groups.
inline Decoder tiny_decoder(const Format& format, int64_t context = 320) {
  struct RandomWeights final : WeightSource {
    bool has(const std::string&) const override { return false; }
    Weight matrix(const std::string&, const Rows& rows, int64_t columns, Sensitivity) override {
      return random.weight(*format, rows.count, columns, 0.2F);
    }
    Tensor vector(const std::string&, const Rows& rows) override {
      return random.tensor({rows.count});
    }

    const Format* format = nullptr;
    Random random;
  } weights;
  weights.format = &format;

  const nn::MlpSpec mlp = {.hidden = 96};
  return {{.vocabulary = 101,
           .width = 64,
           .context = context,
           .norm = {.epsilon = 1e-5F},
           .layers = {{{.heads = 4, .kv_heads = 2, .head_size = 16, .scale = 0.25F}, mlp},
                      {{.heads = 2, .kv_heads = 1, .head_size = 32, .scale = 0.2F}, mlp}},
           .rope = RopeSpec{.frequencies = {1, 0.3F, 0.1F, 0.03F, 0.01F}}},
          weights};
}

}  // namespace sprat
