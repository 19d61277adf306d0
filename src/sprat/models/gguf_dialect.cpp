#include "sprat/models/gguf_dialect.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "sprat/base/error.h"

namespace sprat {
namespace {

using Members = std::map<std::string_view, std::string>;

// Keys follow the architecture's name. An empty translation marks one that changes nothing.
const std::map<std::string_view, std::string_view> config_keys = {
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.layer_norm_epsilon", "layer_norm_epsilon"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.value_length", ""},  // the shapes of the tensors are checked instead
    {"block_count", "num_hidden_layers"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"feed_forward_length", "intermediate_size"},
    {"rope.dimension_count", "rotary_dim"},
    {"rope.freq_base", "rope_theta"},
    {"rope.scale_linear", ""},
    {"rope.scaling.factor", ""},
    {"rope.scaling.finetuned", ""},
    {"rope.scaling.original_context_length", ""},
    {"rope.scaling.type", ""},
    {"tensor_data_layout", ""},
    {"vocab_size", ""},
};

const std::map<std::string_view, std::string_view> generation_keys = {
    {"general.sampling.min_p", "min_p"},
    {"general.sampling.penalty_repeat", "repetition_penalty"},
    {"general.sampling.temp", "temperature"},
    {"general.sampling.top_k", "top_k"},
    {"general.sampling.top_p", "top_p"},
};

std::string number_text(const GgufValue& value) {
  if (!std::isfinite(value.number())) fail(Fault::file, "{} is not finite", value.where());
  return formatted("{}", value.number());
}

std::string object_text(const Members& members) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : members) texts.push_back(json_quote(key) + ":" + value);
  return "{" + join(texts) + "}";
}

const StoredTensor* find_tensor(const GgufFile& file, std::string_view name) {
  const auto tensor = std::ranges::find(file.tensors(), name, &StoredTensor::name);
  return tensor == file.tensors().end() ? nullptr : &*tensor;
}

// With no type, a factor means linear scaling; a factor of 0 means none.
std::string rope_scaling(const GgufFile& file, const std::string& prefix) {
  const GgufValue* stated = file.find(prefix + "rope.scaling.type");
  const std::string_view type = stated != nullptr ? stated->text() : "linear";
  const GgufValue* factor = file.find(prefix + "rope.scaling.factor");
  if (factor == nullptr) factor = file.find(prefix + "rope.scale_linear");
  const bool scaled = factor != nullptr && factor->number() != 0;
  if (type == "none" || (type == "linear" && !scaled)) return "null";
  return object_text(
      {{"rope_type", json_quote(type)}, {"factor", scaled ? number_text(*factor) : "null"}});
}

// What config.json states, and GGUF leaves to the tensors that are present.
void add_implied_settings(const GgufFile& file, Members& members) {
  const auto has = [&](std::string_view name) { return find_tensor(file, name) != nullptr; };
  members["tie_word_embeddings"] = formatted("{}", !has("output.weight"));
  members["attention_bias"] = formatted("{}", has("blk.0.attn_output.bias"));
  members["mlp_bias"] = formatted("{}", has("blk.0.ffn_down.bias"));
  if (const StoredTensor* embedding = find_tensor(file, "token_embd.weight")) {
    if (!embedding->shape.empty()) members["vocab_size"] = std::to_string(embedding->shape[0]);
  } else if (const GgufValue* tokens = file.find("tokenizer.ggml.tokens")) {
    members["vocab_size"] = std::to_string(tokens->size());
  }
}

}  // namespace

Config gguf_config(const GgufFile& file) {
  const std::string architecture(file.at("general.architecture").text());
  Members members = {{"model_type", json_quote(architecture)}};
  const auto config = [&] { return Config(Json::parse(object_text(members), file.path())); };
  find_family(config());  // an unknown family explains more than its unknown keys would

  const std::string prefix = architecture + ".";
  for (const char* key : {"block_count", "context_length", "embedding_length",
                          "feed_forward_length", "attention.head_count"}) {
    file.at(prefix + key);
  }
  for (const auto& [key, value] : file.metadata()) {
    if (!key.starts_with(prefix)) continue;
    const std::string_view setting = std::string_view(key).substr(prefix.size());
    if (const auto known = config_keys.find(setting); known != config_keys.end()) {
      if (!known->second.empty()) members[known->second] = number_text(value);
    } else if (!(setting.starts_with("expert_") && value.number() == 0)) {
      fail(Fault::unsupported, "{} is a setting that sprat cannot apply; choose another model",
           value.where());
    }
  }
  members["rope_scaling"] = rope_scaling(file, prefix);
  add_implied_settings(file, members);
  return config();
}

Json gguf_generation_config(const GgufFile& file) {
  Members members;
  for (const auto& [key, name] : generation_keys) {
    if (const GgufValue* value = file.find(key)) members[name] = number_text(*value);
  }
  return Json::parse(object_text(members), file.path());
}

void export_settings(const std::string& architecture, const DecoderSpec& spec, GgufHeader& header) {
  const auto key = [&](const char* name) { return architecture + "." + name; };
  const auto& [attention, mlp] = spec.layers.front();
  header.set_text("general.architecture", architecture);
  header.set_count(key("vocab_size"), spec.vocabulary);
  header.set_count(key("block_count"), std::ssize(spec.layers));
  header.set_count(key("context_length"), spec.context);
  header.set_count(key("embedding_length"), spec.width);
  header.set_count(key("feed_forward_length"), mlp.hidden);
  header.set_count(key("attention.head_count"), attention.heads);
  header.set_count(key("attention.head_count_kv"), attention.kv_heads);
  header.set_count(key("attention.key_length"), attention.head_size);
  header.set_count(key("attention.value_length"), attention.head_size);
  header.set_number(
      key(spec.norm.centred ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon"),
      spec.norm.epsilon);
  if (!spec.rope) return;
  header.set_count(key("rope.dimension_count"), attention.head_size);
  header.set_number(key("rope.freq_base"), spec.rope->theta);
  if (spec.rope->type != "linear") return;
  header.set_text(key("rope.scaling.type"), "linear");
  header.set_number(key("rope.scaling.factor"), spec.rope->factor);
}

void export_generation_config(const Json& config, GgufHeader& header) {
  for (const auto& [key, name] : generation_keys) {
    const Json value = config[name];
    if (name == "temperature" && !config["do_sample"].boolean_or(true)) {
      header.set_number(std::string(key), 0);
    } else if (name == "top_k" && value.present()) {
      header.set_integer(std::string(key),
                         static_cast<int32_t>(std::clamp<int64_t>(value.integer(), 0, INT32_MAX)));
    } else if (value.present()) {
      header.set_number(std::string(key), value.number());
    }
  }
}

TensorNaming gguf_naming(const Family& family) {
  return {
      .layers = "blk.",
      .modules = {{"embed_tokens", "token_embd"},
                  {"embed_positions", "position_embd"},
                  {"input_layernorm", "attn_norm"},
                  {"self_attn.q_proj", "attn_q"},
                  {"self_attn.k_proj", "attn_k"},
                  {"self_attn.v_proj", "attn_v"},
                  {"self_attn.qkv_proj", "attn_qkv"},
                  {"self_attn.o_proj", "attn_output"},
                  {"post_attention_layernorm", "ffn_norm"},
                  {"mlp.gate_proj", "ffn_gate"},
                  {"mlp.up_proj", "ffn_up"},
                  {"mlp.down_proj", "ffn_down"},
                  {"norm", "output_norm"},
                  {"lm_head", "output"}},
      .paired_rows = family.gguf_pairs_rows,
  };
}

}  // namespace sprat
