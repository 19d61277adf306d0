// Gemma 2 and 3: four norms in a layer, and a window in most layers.
#include <cmath>

#include "sprat/models/family_parts.h"

namespace sprat::families {
namespace {

// Published multimodal configs leave out whatever has these values.
constexpr std::string_view gemma_defaults = R"({
    "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
    "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
    "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": true,
    "query_pre_attn_scalar": 256, "sliding_window": 4096})";

DecoderSpec describe_gemma(const Config& config, int64_t pattern) {
  DecoderSpec spec = rotary_decoder(config);
  spec.output_norms = spec.norm;
  spec.embedding_scale = std::sqrt(static_cast<float>(spec.width));
  spec.logit_cap = number_or_off(config.nullable("final_logit_softcapping"));
  add_windows(spec, config, [pattern](int64_t layer) { return (layer + 1) % pattern != 0; });
  const auto scalar = static_cast<float>(positive_number(config["query_pre_attn_scalar"]));
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    attention.scoring.scale = 1 / std::sqrt(scalar);
  });
  return spec;
}

DecoderSpec describe_gemma2(const Config& given) {
  const Config config = given.with_defaults(gemma_defaults).with_defaults(R"({
      "vocab_size": 256000, "max_position_embeddings": 8192,
      "attn_logit_softcapping": 50, "final_logit_softcapping": 30})");
  DecoderSpec spec = describe_gemma(config, 2);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    attention.scoring.cap = number_or_off(config.nullable("attn_logit_softcapping"));
  });
  return spec;
}

DecoderSpec describe_gemma3(const Config& given) {
  const Config config = given.with_defaults(gemma_defaults).with_defaults(R"({
      "vocab_size": 262208, "max_position_embeddings": 131072, "rope_theta": 1e6})");
  require(config["use_bidirectional_attention"], false);
  DecoderSpec spec = describe_gemma(config, config.size_or("sliding_window_pattern", 6));
  spec.ropes.push_back(read_sliding_rope(config, config.size("head_dim")));
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    attention.head_norm = spec.norm;
    attention.rope = attention.scoring.window != 0 ? 1 : 0;
  });
  return spec;
}

FolderDialect gemma_folder() {
  const auto arrange = [](TensorSet& tensors, DecoderSpec&, const Config&) {
    tensors.add_one_to_stored([](std::string_view name) { return name.ends_with("norm.weight"); });
  };
  return {.naming = {.prefix = "model.", .renames = sandwich_names()}, .arrange = arrange};
}

// GGUF has no key for it. Only the 27B models, known by their depth, differ from the head's size.
void set_query_scalar(GgufSettings& settings, int layers_of_27b) {
  const double narrow =
      settings.number("embedding_length") / settings.number("attention.head_count");
  const bool is_27b = settings.number("block_count") == layers_of_27b;
  settings.set_number("query_pre_attn_scalar",
                      is_27b ? narrow : settings.number("attention.key_length", narrow));
}

}  // namespace

Family gemma2() {
  const auto complete = [](GgufSettings& settings) { set_query_scalar(settings, 46); };
  return {.name = "gemma2",
          .describe = describe_gemma2,
          .folder = gemma_folder(),
          .gguf = {.architecture = "gemma2", .complete = complete}};
}

Family gemma3() {
  const auto complete = [](GgufSettings& settings) {
    set_query_scalar(settings, 62);
    settings.set_number("sliding_window", settings.number("attention.sliding_window"));
  };
  return {.name = "gemma3",
          .describe = describe_gemma3,
          .folder = gemma_folder(),
          .gguf = {.architecture = "gemma3", .complete = complete}};
}

}  // namespace sprat::families
