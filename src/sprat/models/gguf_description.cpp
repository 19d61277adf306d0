#include "sprat/models/gguf_description.h"

#include <algorithm>
#include <cmath>

namespace sprat {
namespace {

class SettingsWriter {
 public:
  SettingsWriter(const GgufDialect& dialect, const DecoderSpec& spec, GgufHeader& header)
      : dialect_(dialect),
        prefix_(std::string(dialect.architecture) + "."),
        spec_(spec),
        layers_(spec.all_layers()),
        header_(header) {}

  void write() {
    count("vocab_size", spec_.vocabulary);
    count("block_count", std::ssize(layers_));
    if (spec_.draft_layer) count("nextn_predict_layers", 1);
    count("context_length", spec_.context);
    count("embedding_length", spec_.width);
    number(spec_.norm.centred ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon",
           spec_.norm.epsilon);
    if (spec_.logit_scale != 1) number("logit_scale", spec_.logit_scale);
    if (spec_.logit_cap != 0) number("final_logit_softcapping", spec_.logit_cap);
    if (spec_.layer_inputs) count("embedding_length_per_layer_input", spec_.layer_inputs->size);
    if (has_key("use_parallel_residual")) {
      header_.set_flag(key("use_parallel_residual"), spec_.block != Block::sequential);
    }
    if (has_key("hidden_activation")) write(layers_.front().mlp()->activation);

    for (const LayerSpec& layer : layers_)
      std::visit([&](const auto& mixer) { write(mixer); }, layer.mixer);
    write_layer_lists();
    if (const nn::ExpertsSpec* experts = spec_.find_experts()) write(*experts);
    if (!spec_.ropes.empty()) write(spec_.ropes.front());
  }

  void write_if_absent(std::string_view name, std::variant<int64_t, double> value) {
    if (header_.has(key(name))) return;
    value.index() == 0 ? count(name, std::get<0>(value)) : number(name, std::get<1>(value));
  }

 private:
  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  void count(std::string_view name, int64_t value) { header_.set_count(key(name), value); }
  void number(std::string_view name, double value) { header_.set_number(key(name), value); }

  bool has_key(std::string_view name) const { return dialect_.own_keys.contains(name); }

  // llama.cpp has one GELU for both kinds, and would ignore the name of any other activation.
  void write(Activation activation) {
    if (activation == Activation::gelu_tanh)
      header_.set_text(key("hidden_activation"), "gelu_pytorch_tanh");
  }

  // The plain keys describe full layers, and sliding ones too unless their twins say otherwise.
  void write(const nn::AttentionSpec& attention) {
    const bool slides = attention.scoring.window != 0;
    count("attention.head_count", attention.heads);
    if (attention.scoring.cap != 0) number("attn_logit_softcapping", attention.scoring.cap);
    if (attention.clamp != 0) number("attention.clamp_kqv", attention.clamp);
    if (attention.alibi && has_key("attention.max_alibi_bias")) {
      number("attention.max_alibi_bias", attention.alibi->max_bias);
    }
    if (slides) count("attention.sliding_window", attention.scoring.window);
    for (const std::string name : {"attention.key_length", "attention.value_length"}) {
      if (!slides || !header_.has(key(name))) count(name, attention.head_size);
      if (slides) count(name + "_swa", attention.head_size);
    }
    if (!slides || !attention.rope) return;
    const RopeSpec& rope = spec_.ropes[*attention.rope];
    count("rope.dimension_count_swa", 2 * std::ssize(rope.frequencies));
    number("rope.freq_base_swa", rope.theta);
  }

  void write(const nn::LatentAttentionSpec& attention) {
    count("attention.head_count", attention.heads);
    count("attention.q_lora_rank", attention.query_rank);
    count("attention.kv_lora_rank", attention.latent_size);
    count("attention.key_length", attention.latent_size + attention.rotary_size);
    count("attention.value_length", attention.latent_size);
    count("attention.key_length_mla", attention.plain_size + attention.rotary_size);
    count("attention.value_length_mla", attention.value_size);
  }

  void write(const nn::GatedDeltaSpec& delta) {
    count("ssm.conv_kernel", delta.taps);
    count("ssm.group_count", delta.heads.key_heads);
    count("ssm.state_size", delta.heads.key_size);
    count("ssm.time_step_rank", delta.heads.value_heads);
    count("ssm.inner_size", delta.heads.value_width());
    list("attention.recurrent_layers", [](const LayerSpec& layer) { return !layer.attention(); });
    // These divide the pairs among the axes of an image. All axes of text are its position.
    const auto pairs = static_cast<int32_t>(spec_.ropes.front().frequencies.size());
    header_.set_integers(key("rope.dimension_sections"),
                         {(pairs + 2) / 3, (pairs + 1) / 3, pairs / 3, 0});
  }

  void write(const nn::ShortConvSpec& conv) { count("shortconv.l_cache", conv.taps); }

  void write(const nn::ExpertsSpec& experts) {
    const ops::RoutingRule& rule = experts.routing;
    count("expert_count", experts.count);
    count("expert_used_count", rule.chosen);
    count("expert_feed_forward_length", experts.expert.hidden);
    count("leading_dense_block_count",
          std::ranges::find_if(layers_, &LayerSpec::experts) - layers_.begin());
    count("expert_gating_func", rule.scores == ops::RoutingRule::Scores::sigmoid ? 2 : 1);
    header_.set_flag(key("expert_weights_norm"), rule.normalised);
    if (rule.scale != 1) number("expert_weights_scale", rule.scale);
    if (rule.groups > 1) {
      count("expert_group_count", rule.groups);
      count("expert_group_used_count", rule.kept_groups);
    }
    if (experts.gates_shared) {
      count("expert_shared_feed_forward_length", experts.shared->hidden);
    } else {
      count("expert_shared_count",
            experts.shared ? experts.shared->hidden / experts.expert.hidden : 0);
    }
  }

  void write(const RopeSpec& rope) {
    count("rope.dimension_count", 2 * std::ssize(rope.frequencies));
    number("rope.freq_base", rope.theta);
    if (rope.type == "linear" || rope.type == "yarn") {
      header_.set_text(key("rope.scaling.type"), rope.type);
      number("rope.scaling.factor", rope.factor);
    }
    if (rope.type == "yarn" || rope.type == "longrope") {
      count("rope.scaling.original_context_length", rope.original_context);
    }
    double implied_magnitude = rope.temperature(1);
    if (rope.type == "yarn") {
      number("rope.scaling.yarn_beta_fast", rope.yarn.beta_fast);
      number("rope.scaling.yarn_beta_slow", rope.yarn.beta_slow);
      header_.set_flag(key("rope.scaling.yarn_truncate"), rope.yarn.truncate);
      if (rope.yarn.score_weight != 0 && spec_.find_mixer<nn::LatentAttentionSpec>()) {
        number("rope.scaling.yarn_log_multiplier", rope.yarn.score_weight / 10);
        implied_magnitude = 1;
      }
    }
    if (rope.magnitude != static_cast<float>(implied_magnitude)) {
      number("rope.scaling.attn_factor", rope.magnitude / implied_magnitude);
    }
  }

  void write_layer_lists() {
    const auto* attention = spec_.find_mixer<nn::AttentionSpec>();
    sizes("attention.head_count_kv", [&](const LayerSpec& layer) -> int64_t {
      if (std::holds_alternative<nn::ShortConvSpec>(layer.mixer)) return 0;
      return attention == nullptr ? 1
                                  : (layer.attention() ? layer.attention() : attention)->kv_heads;
    });
    const auto dense = std::ranges::find_if(layers_, &LayerSpec::mlp);
    sizes("feed_forward_length", [&](const LayerSpec& layer) {
      if (dense == layers_.end()) return layer.experts()->expert.hidden;
      return (layer.mlp() ? layer : *dense).mlp()->hidden;
    });
    if (header_.has(key("attention.sliding_window"))) {
      list("attention.sliding_window_pattern", [](const LayerSpec& layer) {
        return layer.attention() && layer.attention()->scoring.window != 0;
      });
    }
    const int64_t borrowers = std::ranges::count_if(layers_, [](const LayerSpec& layer) {
      return layer.attention() && layer.attention()->borrows_from;
    });
    if (borrowers != 0) count("attention.shared_kv_layers", borrowers);
  }

  void list(std::string_view name, FunctionRef<bool(const LayerSpec&)> holds) {
    std::vector<uint8_t> flags(layers_.size());
    std::ranges::transform(layers_, flags.begin(), holds);
    header_.set_flags(key(name), flags);
  }

  // One number if all layers agree.
  void sizes(std::string_view name, FunctionRef<int64_t(const LayerSpec&)> size_of_layer) {
    std::vector<int32_t> values(layers_.size());
    std::ranges::transform(layers_, values.begin(), size_of_layer);
    const bool uniform = std::ranges::count(values, values.front()) == std::ssize(values);
    uniform ? count(name, values.front()) : header_.set_integers(key(name), values);
  }

  const GgufDialect& dialect_;
  std::string prefix_;
  const DecoderSpec& spec_;
  std::vector<LayerSpec> layers_;
  GgufHeader& header_;
};

// Makes equal what may differ between two descriptions of one model.
void overlook_differences(const LayerSpec& original, LayerSpec& restated) {
  if (original.mixer.index() != restated.mixer.index()) return;
  if (auto* delta = std::get_if<nn::GatedDeltaSpec>(&restated.mixer)) {
    delta->heads.tiled = std::get<nn::GatedDeltaSpec>(original.mixer).heads.tiled;
  }
  if (auto* latent = std::get_if<nn::LatentAttentionSpec>(&restated.mixer)) {
    const float scale = std::get<nn::LatentAttentionSpec>(original.mixer).scale;
    if (std::abs(latent->scale / scale - 1) < 1e-5F) latent->scale = scale;
  }
}

}  // namespace

void export_settings(const Family& family, const DecoderSpec& spec, GgufHeader& header) {
  header.set_text("general.architecture", family.gguf.architecture);
  SettingsWriter writer(family.gguf, spec, header);
  writer.write();
  for (const auto& [name, value] : family.gguf.idle_keys) writer.write_if_absent(name, value);
}

void export_rope_tensors(const DecoderSpec& spec, TensorSet& tensors) {
  if (spec.ropes.empty() || spec.ropes.front().divisors.empty()) return;
  const RopeSpec& rope = spec.ropes.front();
  if (rope.long_divisors.empty()) return tensors.put("rope_freqs.weight", view_of(rope.divisors));
  tensors.put("rope_factors_short.weight", view_of(rope.divisors));
  tensors.put("rope_factors_long.weight", view_of(rope.long_divisors));
}

std::string lost_setting(const DecoderSpec& spec, const DecoderSpec& restated) {
  DecoderSpec other = restated;
  if (other.block != spec.block) return "a kind of block";
  if (other.ropes != spec.ropes) return spec.ropes.empty() ? "an ALiBi" : "a RoPE";
  for (size_t i = 0; i < std::min(spec.layers.size(), other.layers.size()); ++i) {
    const LayerSpec& layer = spec.layers[i];
    overlook_differences(layer, other.layers[i]);
    if (layer.mixer != other.layers[i].mixer) return "an attention scale, window or cap";
    if (layer.feed_forward == other.layers[i].feed_forward) continue;
    return layer.experts() || other.layers[i].experts() ? "a rule for its experts"
                                                        : "an activation";
  }
  other.draft_layer = spec.draft_layer;
  other.extra_layers = spec.extra_layers;
  return other == spec ? "" : "a setting";
}

}  // namespace sprat
