#include "sprat/models/encoder/loading.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {
namespace {

const TensorNaming folder_naming = {
    .layers = "encoder.layer.",
    .renames = {{"embed_tokens", "embeddings.word_embeddings"},
                {"embed_types", "embeddings.token_type_embeddings"},
                {"embed_positions", "embeddings.position_embeddings"},
                {"embedding_norm", "embeddings.LayerNorm"},
                {"self_attn.q_proj", "attention.self.query"},
                {"self_attn.k_proj", "attention.self.key"},
                {"self_attn.v_proj", "attention.self.value"},
                {"self_attn.o_proj", "attention.output.dense"},
                {"attention_norm", "attention.output.LayerNorm"},
                {"mlp.up_proj", "intermediate.dense"},
                {"mlp.down_proj", "output.dense"},
                {"output_norm", "output.LayerNorm"},
                {"pooler", "pooler.dense"}}};

const TensorNaming gguf_encoder_naming = {.layers = "blk.",
                                          .renames = {{"embed_tokens", "token_embd"},
                                                      {"embed_types", "token_types"},
                                                      {"embed_positions", "position_embd"},
                                                      {"embedding_norm", "token_embd_norm"},
                                                      {"self_attn.q_proj", "attn_q"},
                                                      {"self_attn.k_proj", "attn_k"},
                                                      {"self_attn.v_proj", "attn_v"},
                                                      {"self_attn.o_proj", "attn_output"},
                                                      {"attention_norm", "attn_output_norm"},
                                                      {"mlp.up_proj", "ffn_up"},
                                                      {"mlp.down_proj", "ffn_down"},
                                                      {"output_norm", "layer_output_norm"},
                                                      {"pooler", "cls"},
                                                      {"classifier", "cls.output"}}};

TensorSet arrange_encoder_folder(std::span<const StoredTensor> stored, const EncoderSpec& spec,
                                 const std::string& source) {
  TensorSet tensors(stored, folder_naming, source);
  // A model with a head keeps the encoder under its family's name.
  tensors.rename_stored("roberta.", "");
  tensors.rename_stored("bert.", "");
  tensors.rename_stored("LayerNorm.gamma", "LayerNorm.weight");
  tensors.rename_stored("LayerNorm.beta", "LayerNorm.bias");
  tensors.drop_stored([&](std::string_view name) {
    // RoBERTa's head has a dense layer of its own, and leaves the pooler idle.
    const bool idle_pooler = spec.labels == 0 || spec.padding_token;
    return name == "embeddings.position_ids" || name == "embeddings.token_type_ids" ||
           name.starts_with("cls.") || name.starts_with("lm_head.") ||
           name.starts_with("qa_outputs.") || (idle_pooler && name.starts_with("pooler.")) ||
           (spec.labels == 0 && name.starts_with("classifier."));
  });
  tensors.rename_stored("classifier.dense.", "pooler.dense.");
  tensors.rename_stored("classifier.out_proj.", "classifier.");
  return tensors;
}

TensorSet arrange_encoder_gguf(std::span<const StoredTensor> stored, const std::string& source) {
  TensorSet tensors(stored, gguf_encoder_naming, source);
  if (tensors.has("classifier.weight") && !tensors.has("pooler.weight")) {
    fail(Fault::file,
         "{} has a classifier without the pooler that feeds it (cls.weight), which llama.cpp's "
         "converter drops from BERT; use the model's Hugging Face folder",
         source);
  }
  return tensors;
}

// All that a Mix looks at in choosing a matrix's format.
DecoderSpec as_a_mix_sees(const EncoderSpec& spec) {
  const LayerSpec layer = {nn::AttentionSpec{.heads = spec.heads, .kv_heads = spec.heads},
                           spec.mlp};
  return {.layers = std::vector(spec.layers, layer)};
}

LoadedEncoder build_encoder(const Checkpoint& checkpoint, const EncoderSpec& spec,
                            StoredWeights::Options options) {
  const std::vector<StoredTensor> stored = checkpoint.tensors();
  const std::string& name = checkpoint.location().name;
  if (checkpoint.gguf() != nullptr) options.mix = nullptr;
  StoredWeights weights(checkpoint.gguf() != nullptr ? arrange_encoder_gguf(stored, name)
                                                     : arrange_encoder_folder(stored, spec, name),
                        as_a_mix_sees(spec), options);
  Encoder encoder(spec, weights);
  weights.expect_all_used();
  int64_t gpu_bytes = 0;
  for (const StoredWeights::Request& request : weights.requests()) gpu_bytes += request.bytes;
  return {std::move(encoder), weights.summary(), gpu_bytes};
}

}  // namespace

EncoderDescription describe_encoder_folder(const std::string& folder, const std::string& name) {
  const Config config = Config::of_folder(folder, name);
  const EncoderSpec spec = describe_encoder(config);
  return {spec, read_sentence_settings(folder, config, spec)};
}

EncoderDescription describe_encoder(const Checkpoint& checkpoint) {
  const ModelLocation& location = checkpoint.location();
  if (checkpoint.gguf() == nullptr) return describe_encoder_folder(location.path, location.name);
  const EncoderSpec spec = describe_encoder(*checkpoint.gguf(), location.name);
  return {spec, read_sentence_settings(*checkpoint.gguf(), spec)};
}

LoadedEncoder check_encoder(const Checkpoint& checkpoint, const EncoderSpec& spec, const Mix* mix) {
  return build_encoder(checkpoint, spec, {.mix = mix, .dry_run = true});
}

LoadedEncoder load_encoder(const Checkpoint& checkpoint, const EncoderSpec& spec, const Mix* mix,
                           Device& device) {
  if (!checkpoint.location().weight_headers.empty()) {
    fail(Fault::argument, "{} was located without its weights", checkpoint.location().name);
  }
  return build_encoder(checkpoint, spec, {.mix = mix, .placement = {&device}});
}

}  // namespace sprat
