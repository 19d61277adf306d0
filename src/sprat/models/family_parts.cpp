#include "sprat/models/family_parts.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::families {

int64_t checked_head_size(const Config& config, int64_t width, int64_t heads, int64_t kv_heads) {
  if (heads % kv_heads != 0) {
    fail(Fault::file, "{}: {} attention heads cannot share {} key heads evenly", config.source(),
         heads, kv_heads);
  }
  if (config["head_dim"].present()) return positive_size(config["head_dim"], max_head_size);
  if (width % heads != 0 || width / heads > max_head_size) {
    fail(Fault::file, "{}: a width of {} cannot be divided among {} attention heads",
         config.source(), width, heads);
  }
  return width / heads;
}

DecoderSpec plain_decoder(const Config& config) {
  DecoderSpec spec = {
      .vocabulary = config.size("vocab_size"),
      .width = config.size("hidden_size"),
      .context = config.size_or("max_position_embeddings", 2048),
      .norm = {.epsilon = config.epsilon_or("rms_norm_eps", 1e-6F)},
      // A multimodal config may say so at either level.
      .tied = config["tie_word_embeddings"].boolean_or(false) ||
              config.outer("tie_word_embeddings").boolean_or(false),
  };
  const int64_t heads = config.size("num_attention_heads");
  const bool biased = config["attention_bias"].boolean_or(false);
  for (int64_t i = 0; i < positive_size(config["num_hidden_layers"], max_layers); ++i) {
    const Json stated = config.of_layer("num_key_value_heads", i);
    const int64_t kv_heads = stated.present() ? positive_size(stated) : heads;
    const int64_t size = checked_head_size(config, spec.width, heads, kv_heads);
    const Json hidden = config.of_layer("intermediate_size", i);
    spec.layers.push_back(
        {AttentionSpec{.heads = heads,
                       .kv_heads = kv_heads,
                       .head_size = size,
                       .scoring = {.scale = 1 / std::sqrt(static_cast<float>(size))},
                       .biased = biased,
                       .output_biased = biased},
         nn::MlpSpec{.hidden = size_or_off(hidden),
                     .activation = config.activation_or(
                         config["hidden_activation"].present() ? "hidden_activation" : "hidden_act",
                         Activation::silu),
                     .biased = config["mlp_bias"].boolean_or(false)}});
  }
  return spec;
}

DecoderSpec rotary_decoder(const Config& config, PartialRope partial) {
  DecoderSpec spec = plain_decoder(config);
  add_rope(spec, config, partial);
  return spec;
}

DecoderSpec layer_norm_decoder(const Config& config, const ConfigKeys& keys) {
  const auto either = [&](std::string_view own, std::string_view common) {
    return config[own].present() || !config[common].present() ? own : common;
  };
  const int64_t width = config.size(either(keys.width, "hidden_size"));
  const int64_t heads = config.size(either(keys.heads, "num_attention_heads"));
  const int64_t head_size = checked_head_size(config, width, heads, heads);
  const LayerSpec layer = {
      .mixer = AttentionSpec{.heads = heads,
                             .kv_heads = heads,
                             .head_size = head_size,
                             .scoring = {.scale = 1 / std::sqrt(static_cast<float>(head_size))},
                             .rope = std::nullopt,
                             .biased = true,
                             .output_biased = true},
      .feed_forward =
          nn::MlpSpec{.hidden = config.size_or(either(keys.hidden, "intermediate_size"), 4 * width),
                      .activation = config.activation_or(either(keys.activation, "hidden_act"),
                                                         Activation::gelu),
                      .gated = false,
                      .biased = true},
  };
  const Json layers = config[either(keys.layers, "num_hidden_layers")];
  return {
      .vocabulary = config.size("vocab_size"),
      .width = width,
      .context = config.size(either(keys.context, "max_position_embeddings")),
      .norm = {.centred = true,
               .epsilon = config.epsilon_or(either(keys.epsilon, "layer_norm_epsilon"), 1e-5F)},
      .layers = std::vector(positive_size(layers, max_layers), layer),
      .tied = config["tie_word_embeddings"].boolean_or(false),
  };
}

void add_rope(DecoderSpec& spec, const Config& config, PartialRope partial) {
  spec.ropes = {read_rope(config, spec.layers.front().attention()->head_size, partial)};
  for_each_attention(spec, [](AttentionSpec& attention, int64_t) { attention.rope = 0; });
}

void share_key_heads(DecoderSpec& spec, const Config& config, int64_t kv_heads) {
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t) {
    attention.head_size = checked_head_size(config, spec.width, attention.heads, kv_heads);
    attention.kv_heads = kv_heads;
  });
}

void set_biases(DecoderSpec& spec, Biases biases) {
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    attention.biased = attention.output_biased = biases.attention;
    std::get<nn::MlpSpec>(spec.layers[layer].feed_forward).biased = biases.mlp;
  });
}

void drop_causal_masks(TensorSet& tensors) {
  tensors.drop_stored([](std::string_view name) {
    return name.ends_with(".attn.bias") || name.ends_with(".attention.bias") ||
           name.ends_with(".masked_bias");
  });
}

void for_each_attention(DecoderSpec& spec, FunctionRef<void(AttentionSpec&, int64_t)> change) {
  for (int64_t i = 0; i < std::ssize(spec.layers); ++i) {
    if (auto* attention = std::get_if<AttentionSpec>(&spec.layers[i].mixer)) change(*attention, i);
  }
}

std::vector<bool> layers_of_kind(const Config& config,
                                 std::initializer_list<std::string_view> kinds,
                                 LayerRule otherwise) {
  std::vector<bool> found;
  for (int64_t i = 0; i < config.size("num_hidden_layers"); ++i) {
    const Json type = config.of_layer("layer_types", i);
    found.push_back(type.present() ? std::ranges::count(kinds, type.text()) != 0 : otherwise(i));
    if (type.present() && !found.back() && type.text() != "full_attention") {
      refuse(type, formatted("full_attention and {} in this family", *kinds.begin()));
    }
  }
  return found;
}

void add_windows(DecoderSpec& spec, const Config& config, LayerRule otherwise) {
  const std::vector<bool> slides = layers_of_kind(config, {"sliding_attention"}, otherwise);
  const int64_t window = size_or_off(config.nullable("sliding_window"), INT32_MAX);
  for_each_attention(spec, [&](AttentionSpec& attention, int64_t layer) {
    if (slides[layer]) attention.scoring.window = window;
  });
}

nn::ExpertsSpec plain_experts(const Config& config, Activation activation) {
  const Json count = first_present(
      {config["num_experts"], config["num_local_experts"], config["n_routed_experts"]});
  const Json hidden = first_present({config["moe_intermediate_size"], config["intermediate_size"]});
  const Json chosen = first_present({config["num_experts_per_tok"], config["top_k_experts"]});
  const int64_t experts = positive_size(count, max_experts);
  return {.count = experts,
          .expert = {.hidden = positive_size(hidden), .activation = activation},
          .routing = {.chosen = positive_size(chosen, experts)}};
}

void check_routing(const Config& config, const nn::ExpertsSpec& experts) {
  const ops::RoutingRule& rule = experts.routing;
  if (rule.fits(experts.count)) return;
  fail(Fault::file, "{}: {} of {} experts cannot be chosen from {} of {} equal groups",
       config.source(), rule.chosen, experts.count, rule.kept_groups, rule.groups);
}

int64_t conv_taps(const Json& value) {
  if (positive_size(value, ops::CausalConv::max_taps) < 2) value.reject("at least 2");
  return value.integer();
}

Renames sandwich_names() {
  return {{"attention_output_norm", "post_attention_layernorm"},
          {"post_attention_layernorm", "pre_feedforward_layernorm"},
          {"mlp_output_norm", "post_feedforward_layernorm"}};
}

}  // namespace sprat::families
