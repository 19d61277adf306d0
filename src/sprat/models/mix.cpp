#include "sprat/models/mix.h"

namespace sprat {
namespace {

bool in_every_layer(int64_t, const DecoderSpec&) { return true; }

template <int Count>
bool in_first(int64_t layer, const DecoderSpec&) {
  return layer < Count;
}

template <int Denominator>
bool in_first_share(int64_t layer, const DecoderSpec& spec) {
  return layer < std::ssize(spec.layers) / Denominator;
}

// The first and last eighths, and every third layer between them.
bool in_half_the_layers(int64_t layer, const DecoderSpec& spec) {
  const int64_t count = std::ssize(spec.layers);
  return layer < count / 8 || layer >= 7 * count / 8 || (layer - count / 8) % 3 == 2;
}

// A matrix that serves many heads is small, so more bits for it are cheap.
bool if_widely_shared(int64_t, const DecoderSpec& spec) {
  const auto* attention = spec.find_mixer<nn::AttentionSpec>();
  return attention == nullptr || attention->heads >= 4 * attention->kv_heads;
}

const std::vector<Mix>& all_mixes() {
  using namespace formats;
  constexpr std::string_view values = "v_proj";  // and so "qkv_proj"
  constexpr std::string_view attended = "o_proj";
  constexpr std::string_view down = "down_proj";
  static const std::vector<Mix::Exception> medium = {{values, in_half_the_layers, &q6_k},
                                                     {down, in_half_the_layers, &q6_k}};
  static const std::vector<Mix::Exception> uneven = {{values, if_widely_shared, &q5_k},
                                                     {down, in_first_share<8>, &q5_k}};
  static const std::vector<Mix> mixes = {
      {"f32", 0, &f32},
      {"f16", 1, &f16},
      {"bf16", 32, &bf16},
      {"q8_0", 7, &q8_0},
      {"q6_k", 18, &q6_k},
      {"q5_k_m", 17, &q5_k, medium},
      {"q5_k_s", 16, &q5_k},
      {"q5_1", 9, &q5_1},
      {"q5_0", 8, &q5_0},
      {"q4_k_m", 15, &q4_k, medium},
      {"q4_k_s", 14, &q4_k, {{values, in_first<4>, &q5_k}, {down, in_first_share<8>, &q5_k}}},
      {"q4_1", 3, &q4_1},
      {"q4_0", 2, &q4_0},
      {"iq4_nl", 25, &iq4_nl, uneven},
      {"iq4_xs", 30, &iq4_xs, uneven},
      {"q3_k_m",
       12,
       &q3_k,
       {{values, in_first<2>, &q5_k},
        {values, in_every_layer, &q4_k},
        {attended, in_every_layer, &q4_k},
        {down, in_first_share<16>, &q5_k},
        {down, in_every_layer, &q4_k}}},
      {"q3_k_s", 11, &q3_k},
      {"q2_k",
       10,
       &q2_k,
       {{values, if_widely_shared, &q4_k},
        {values, in_every_layer, &q3_k},
        {attended, in_every_layer, &q3_k},
        {down, in_every_layer, &q3_k}}},
  };
  return mixes;
}

// Beside eight large experts, attention is so small a share that more bits for it are cheap.
const Format* beside_eight_experts(const Mix& mix, std::string_view module,
                                   const DecoderSpec& spec) {
  const nn::ExpertsSpec* experts = spec.find_experts();
  if (experts == nullptr || experts->count != 8 || !mix.usual->quantised()) return nullptr;
  if (module.ends_with("k_proj") || module.ends_with("v_proj")) return &formats::q8_0;
  const Scheme scheme = mix.usual->scheme;
  const bool narrow = scheme.bits <= 4 && (scheme.part_size != 0 || scheme.has_table);
  return narrow && module.ends_with("o_proj") ? &formats::q5_k : nullptr;
}

const Format* wanted_format(const Mix& mix, std::string_view matrix, const DecoderSpec& spec) {
  if (matrix.starts_with(spec.tied ? "embed_tokens" : "lm_head")) {
    return mix.usual->quantised() && mix.usual != &formats::q8_0 ? &formats::q6_k : mix.usual;
  }
  const std::optional<int64_t> layer = layer_index(matrix);
  if (!layer) return mix.usual;
  std::string_view module = matrix.substr(0, matrix.rfind('.'));
  if (module.ends_with("in_proj_qkv")) module = "qkv_proj";
  if (const Format* wider = beside_eight_experts(mix, module, spec)) return wider;
  for (const Mix::Exception& exception : mix.exceptions) {
    if (module.ends_with(exception.module) && exception.applies(*layer, spec))
      return exception.format;
  }
  return mix.usual;
}

// A format with blocks of 32 that is about as accurate, or more so.
const Format* with_small_blocks(const Format* format) {
  using namespace formats;
  if (format == &q6_k) return &q8_0;
  if (format == &q5_k) return &q5_1;
  if (format == &q4_k) return &q5_0;
  if (format == &iq4_xs) return &iq4_nl;
  return format == &q3_k || format == &q2_k ? &q4_0 : format;
}

std::string_view short_name(const Mix& mix) {
  return mix.name.ends_with("_m") ? mix.usual->name : mix.name;
}

}  // namespace

const Format* Mix::format_for(std::string_view matrix, int64_t columns,
                              const DecoderSpec& spec) const {
  const Format* format = wanted_format(*this, matrix, spec);
  if (columns % format->block_values != 0) format = with_small_blocks(format);
  return columns % format->block_values == 0 ? format : nullptr;
}

std::vector<std::string> mix_names() {
  std::vector<std::string> names;
  for (const Mix& mix : all_mixes()) {
    if (short_name(mix) != mix.name) names.emplace_back(short_name(mix));
    names.emplace_back(mix.name);
  }
  return names;
}

const Mix* find_mix(std::string_view name) {
  for (const Mix& mix : all_mixes()) {
    if (mix.name == name || short_name(mix) == name) return &mix;
  }
  return nullptr;
}

}  // namespace sprat
