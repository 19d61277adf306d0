// Phi-3, Phi-3.5 and Phi-4: Llama with joined matrices, and usually LongRoPE.
#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

DecoderSpec describe_phi3(const Config& given) {
  const Config config =
      given.with_defaults(R"({"max_position_embeddings": 4096, "rms_norm_eps": 1e-5})");
  DecoderSpec spec = rotary_decoder(config, PartialRope::allowed);
  add_windows(spec, config, [](int64_t) { return true; });
  return spec;
}

}  // namespace

Family phi3() {
  return {.name = "phi3",
          .describe = describe_phi3,
          .folder = {.fuses_inputs = true},
          .gguf = {.architecture = "phi3",
                   .renames = {{"mlp.gate_up_proj", "ffn_up"}},
                   .fuses_inputs = true,
                   .idle_keys = {{"attention.sliding_window", int64_t{0}}}}};
}

}  // namespace sprat::families
