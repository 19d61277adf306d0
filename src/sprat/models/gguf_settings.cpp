#include "sprat/models/gguf_settings.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/models/family.h"

namespace sprat {
namespace {

using KeyTable = std::map<std::string_view, std::string_view>;

const KeyTable config_keys = {
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.kv_lora_rank", "kv_lora_rank"},
    {"attention.layer_norm_epsilon", "layer_norm_epsilon"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.rope_pattern", "no_rope_layers"},
    {"attention.shared_kv_layers", "num_kv_shared_layers"},
    {"attention.sliding_window", "sliding_window"},
    {"attn_logit_softcapping", "attn_logit_softcapping"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"expert_count", "num_experts"},
    {"expert_feed_forward_length", "moe_intermediate_size"},
    {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"},
    {"expert_used_count", "num_experts_per_tok"},
    {"expert_weights_norm", "expert_weights_norm"},
    {"expert_weights_scale", "routed_scaling_factor"},
    {"feed_forward_length", "intermediate_size"},
    {"final_logit_softcapping", "final_logit_softcapping"},
    {"full_attention_interval", "full_attention_interval"},
    {"logit_scale", "output_multiplier"},
    {"shortconv.l_cache", "conv_L_cache"},
    {"ssm.conv_kernel", "linear_conv_kernel_dim"},
    {"ssm.group_count", "linear_num_key_heads"},
    {"ssm.state_size", "linear_key_head_dim"},
    {"ssm.time_step_rank", "linear_num_value_heads"},
};

const KeyTable rope_keys = {
    {"rope.dimension_count", "rotary_dim"},
    {"rope.freq_base", "rope_theta"},
    {"rope.scale_linear", "factor"},
    {"rope.scaling.attn_factor", "attention_multiplier"},
    {"rope.scaling.factor", "factor"},
    {"rope.scaling.original_context_length", "original_max_position_embeddings"},
    {"rope.scaling.yarn_attn_factor", "attention_factor"},
    {"rope.scaling.yarn_beta_fast", "beta_fast"},
    {"rope.scaling.yarn_beta_slow", "beta_slow"},
    {"rope.scaling.yarn_truncate", "truncate"},
};

const KeyTable sliding_rope_keys = {{"rope.dimension_count_swa", "rotary_dim"},
                                    {"rope.freq_base_swa", "rope_theta"}};

// Keys that are read by name, that the shapes of the tensors repeat, or that text does not need.
constexpr std::string_view other_keys[] = {"attention.key_length_mla",
                                           "attention.key_length_swa",
                                           "attention.q_lora_rank",
                                           "attention.recurrent_layers",
                                           "attention.sliding_window_pattern",
                                           "attention.value_length",
                                           "attention.value_length_mla",
                                           "attention.value_length_swa",
                                           "block_count",
                                           "embedding_length_per_layer_input",
                                           "expert_gating_func",
                                           "expert_group_count",
                                           "expert_group_used_count",
                                           "expert_shared_count",
                                           "leading_dense_block_count",
                                           "mrope_sections",
                                           "nextn_predict_layers",
                                           "rope.dimension_sections",
                                           "rope.mrope_interleaved",
                                           "rope.mrope_section",
                                           "rope.scaling.finetuned",
                                           "rope.scaling.type",
                                           "rope.scaling.yarn_log_multiplier",
                                           "ssm.inner_size",
                                           "tensor_data_layout",
                                           "vocab_size"};

bool serves_other_media(std::string_view key) {
  return key.starts_with("vision") || key.starts_with("audio.") || key.starts_with("mm.") ||
         key.ends_with("_token_id");
}

const KeyTable generation_keys = {
    {"general.sampling.min_p", "min_p"},
    {"general.sampling.penalty_repeat", "repetition_penalty"},
    {"general.sampling.temp", "temperature"},
    {"general.sampling.top_k", "top_k"},
    {"general.sampling.top_p", "top_p"},
};
constexpr const char* suppressed_key = "tokenizer.ggml.suppress_tokens";

template <class Numbers>
std::string array_text(const Numbers& numbers, std::string_view where) {
  if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); })) {
    fail(Fault::file, "{} is not finite", where);
  }
  return "[" + join(numbers) + "]";
}

std::string json_text(const GgufValue& value) {
  if (value.is_array()) return array_text(value.numbers(), value.where());
  if (value.is_boolean()) return formatted("{}", value.boolean());
  if (!std::isfinite(value.number())) fail(Fault::file, "{} is not finite", value.where());
  return formatted("{}", value.number());
}

std::string object_text(const std::map<std::string_view, std::string>& members) {
  std::vector<std::string> texts;
  texts.reserve(members.size());
  for (const auto& [key, value] : members) texts.push_back(json_quote(key) + ":" + value);
  return "{" + join(texts) + "}";
}

// Ones stand in for the values where only the file's header is at hand.
std::string divisors_text(const StoredTensor& tensor, const std::string& file) {
  const TensorView view = view_of(tensor);
  if (view.format == nullptr || view.shape.size() != 1 || view.columns() > max_head_size) {
    fail(Fault::file, "{}: {} should be a short vector of floats", file, tensor.name);
  }
  return array_text(tensor.bytes.empty() ? std::vector<float>(view.columns(), 1) : view.floats(),
                    file + ": " + tensor.name);
}

}  // namespace

GgufSettings::GgufSettings(const GgufFile& file, const std::string& name)
    : file_(file), name_(name.empty() ? file.path() : name) {
  const std::string_view architecture = file.at("general.architecture").text();
  // An unknown family explains more than its unknown keys would.
  const Family& family = find_gguf_family(architecture, name_);
  prefix_ = std::string(architecture) + ".";
  for (const char* key :
       {"block_count", "context_length", "embedding_length", "attention.head_count"}) {
    required(key);
  }
  set_text("model_type", family.name);
  translate_keys(family);
  translate_layer_kinds();
  translate_rope();
  add_implied_settings();
  if (family.gguf.complete != nullptr) family.gguf.complete(*this);
}

double GgufSettings::number(const std::string& key, double fallback) const {
  return has(key) ? required(key) : fallback;
}

int64_t GgufSettings::count_tensors(std::string_view ending) const {
  return std::ranges::count_if(
      file_.tensors(), [&](const StoredTensor& entry) { return entry.name.ends_with(ending); });
}

const StoredTensor* GgufSettings::tensor(std::string_view name) const {
  const auto found = std::ranges::find(file_.tensors(), name, &StoredTensor::name);
  return found == file_.tensors().end() ? nullptr : &*found;
}

void GgufSettings::set_flag(std::string_view key, bool value) {
  members_[key] = formatted("{}", value);
}

void GgufSettings::set_number(std::string_view key, double value) {
  if (!std::isfinite(value)) fail(Fault::file, "{}: its settings give no {}", file_.path(), key);
  members_[key] = formatted("{}", value);
}

void GgufSettings::set_text(std::string_view key, std::string_view value) {
  members_[key] = json_quote(value);
}

int64_t GgufSettings::layer_count() const {
  const double count = required("block_count") - number("nextn_predict_layers");
  return count >= 0 && count <= max_layers ? static_cast<int64_t>(count) : 0;
}

void GgufSettings::translate_keys(const Family& family) {
  for (const auto& [key, value] : file_.metadata()) {
    if (!key.starts_with(prefix_)) continue;
    const std::string_view setting = std::string_view(key).substr(prefix_.size());
    const auto translate = [&, &stored = value](const KeyTable& table, Members& members) {
      const auto known = table.find(setting);
      if (known != table.end()) members[known->second] = json_text(stored);
      return known != table.end();
    };
    if (const auto own = family.gguf.own_keys.find(setting); own != family.gguf.own_keys.end()) {
      members_[own->second] = value.is_text() ? json_quote(value.text()) : json_text(value);
      continue;
    }
    if (translate(config_keys, members_) || translate(rope_keys, rope_) ||
        translate(sliding_rope_keys, sliding_rope_) ||
        std::ranges::count(other_keys, setting) != 0 || serves_other_media(setting) ||
        (setting == "attention.causal" && value.boolean())) {
      continue;
    }
    fail(Fault::unsupported, "{} is a setting that sprat cannot apply; choose another model",
         value.where());
  }
  set_number("num_hidden_layers", required("block_count") - number("nextn_predict_layers"));
  set_number("num_nextn_predict_layers", number("nextn_predict_layers"));
}

void GgufSettings::set_layer_types(const std::vector<int64_t>& marks, std::string_view marked) {
  std::vector<std::string> types;
  types.reserve(marks.size());
  for (const int64_t mark : marks)
    types.push_back(json_quote(mark != 0 ? marked : "full_attention"));
  members_["layer_types"] = "[" + join(types) + "]";
}

void GgufSettings::slide_all_but_every(int64_t period) {
  std::vector<int64_t> slides(layer_count());
  for (int64_t i = 0; i < layer_count(); ++i) slides[i] = period <= 0 || i % period < period - 1;
  set_layer_types(slides, "sliding_attention");
}

void GgufSettings::translate_layer_kinds() {
  if (const GgufValue* pattern = find("attention.sliding_window_pattern")) {
    pattern->is_array() ? set_layer_types(pattern->integers(), "sliding_attention")
                        : slide_all_but_every(pattern->integer());
    set_flag("use_sliding_window", true);
  }
  // A layer with no heads for keys is recurrent.
  if (const GgufValue* heads = find("attention.head_count_kv"); heads && heads->is_array()) {
    std::vector<int64_t> counts = heads->integers();
    std::vector<int64_t> recurrent;
    for (int64_t& count : counts) {
      if (recurrent.emplace_back(count == 0) != 0) count = std::ranges::max(counts);
    }
    if (std::ranges::count(recurrent, 1) != 0) set_layer_types(recurrent, "linear_attention");
    members_["num_key_value_heads"] = "[" + join(counts) + "]";
  }
  if (const GgufValue* recurrent = find("attention.recurrent_layers")) {
    set_layer_types(recurrent->integers(), "linear_attention");
  }
}

void GgufSettings::translate_rope() {
  rope_.emplace("rope_theta", "10000");
  // With no type, a factor means linear scaling; a factor of 0 means none.
  const GgufValue* stated = find("rope.scaling.type");
  const std::string_view type = stated != nullptr ? stated->text() : "linear";
  if (rope_["factor"].empty() || rope_["factor"] == "0") rope_["factor"] = "1";
  const bool plain = type == "none" || (type == "linear" && rope_["factor"] == "1");
  rope_["rope_type"] = json_quote(plain ? "default" : type);
  if (const GgufValue* multiplier = find("rope.scaling.yarn_log_multiplier")) {
    rope_["mscale"] = rope_["mscale_all_dim"] = formatted("{:.7g}", 10 * multiplier->number());
  }

  for (const auto& [name, key] : {std::pair("rope_freqs.weight", "divisors"),
                                  {"rope_factors_short.weight", "short_factor"},
                                  {"rope_factors_long.weight", "long_factor"}}) {
    if (tensor(name) != nullptr) rope_[key] = divisors_text(*tensor(name), file_.path());
  }
  if (rope_.contains("long_factor")) {
    rope_["rope_type"] = json_quote("longrope");
    rope_["attention_factor"] = "1";
  }
}

// What config.json states, and GGUF leaves to the tensors that are present or to a default.
void GgufSettings::add_implied_settings() {
  members_.emplace("num_key_value_heads", members_["num_attention_heads"]);
  if (!has("attention.key_length")) {
    set_number("head_dim", required("embedding_length") / required("attention.head_count"));
  }
  set_flag("tie_word_embeddings", tensor("output.weight") == nullptr);
  set_flag("attention_bias", count_tensors(".attn_output.bias") != 0);
  set_flag("mlp_bias", count_tensors(".ffn_down.bias") != 0);
  if (const StoredTensor* embedding = tensor("token_embd.weight")) {
    if (!embedding->shape.empty()) members_["vocab_size"] = std::to_string(embedding->shape[0]);
  } else if (const GgufValue* tokens = file_.find("tokenizer.ggml.tokens")) {
    members_["vocab_size"] = std::to_string(tokens->size());
  }
  if (const StoredTensor* table = tensor("per_layer_token_embd.weight");
      table && !table->shape.empty()) {
    members_["vocab_size_per_layer_input"] = std::to_string(table->shape[0]);
  }
}

Config GgufSettings::config() const {
  Members all = members_;
  all["rope_parameters"] = object_text(
      {{"full_attention", object_text(rope_)}, {"sliding_attention", object_text(sliding_rope_)}});
  return Config(Json::parse(object_text(all), file_.path()), name_);
}

Config gguf_config(const GgufFile& file, const std::string& name) {
  return GgufSettings(file, name).config();
}

Json gguf_generation_config(const GgufFile& file) {
  std::map<std::string_view, std::string> members;
  for (const auto& [key, name] : generation_keys) {
    if (const GgufValue* value = file.find(key)) members[name] = json_text(*value);
  }
  if (const GgufValue* tokens = file.find(suppressed_key))
    members["suppress_tokens"] = json_text(*tokens);
  return Json::parse(object_text(members), file.path());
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
  std::vector<int32_t> suppressed;
  for (const Json& token : config["suppress_tokens"].items()) {
    suppressed.push_back(static_cast<int32_t>(size_or_off(token, INT32_MAX)));
  }
  if (!suppressed.empty()) header.set_integers(suppressed_key, suppressed);
}

}  // namespace sprat
