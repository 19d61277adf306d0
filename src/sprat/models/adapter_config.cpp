#include "sprat/models/adapter_config.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"

namespace sprat {
namespace {

constexpr std::pair<std::string_view, std::string_view> refused_lora_settings[] = {
    {"use_dora", "DoRA"},
    {"lora_bias", "a bias in each pair"},
    {"modules_to_save", "whole modules to be replaced"},
    {"target_parameters", "pairs on bare parameters, such as routed experts"},
    {"layer_replication", "repeated layers"},
    {"trainable_token_indices", "trained rows of the embedding"},
    {"alora_invocation_tokens", "activated LoRA"},
    {"use_qalora", "QA-LoRA"},
    {"use_bdlora", "block-diagonal pairs"},
    {"arrow_config", "routing among adapters"},
    {"kasa_config", "KaSA"}};

[[noreturn]] void refuse_lora_setting(const Json& value, std::string_view what) {
  fail(Fault::unsupported,
       "{} asks for {}, which sprat cannot apply; merge the adapter into its model with PEFT",
       value.where(), what);
}

bool is_switched_on(const Json& value) {
  if (value.is_boolean()) return value.boolean();
  if (value.is_array()) return !value.items().empty();
  return value.is_object() ? !value.members().empty() : value.present();
}

void expect_plain_lora(const Json& config) {
  if (const Json type = config["peft_type"]; type.text_or("") != "LORA") type.reject("\"LORA\"");
  for (const auto& [key, what] : refused_lora_settings) {
    if (is_switched_on(config[key])) refuse_lora_setting(config[key], what);
  }
  if (config["bias"].text_or("none") != "none") {
    refuse_lora_setting(config["bias"], "trained biases");
  }
  // PiSSA, OLoRA and others take their first pairs out of the model's own weights.
  constexpr std::string_view harmless[] = {"gaussian", "eva", "orthogonal"};
  const Json start = config["init_lora_weights"];
  if (start.is_text() && std::ranges::count(harmless, start.text()) == 0) {
    refuse_lora_setting(start, formatted("the start {}", start.dump()));
  }
}

}  // namespace

AdapterConfig::AdapterConfig(const std::string& path) {
  const std::string bytes = read_file(path);
  const Json config = Json::parse(bytes, path);
  expect_plain_lora(config);
  const std::string_view text = utf8_text(bytes, path);
  rank_ = read_setting(config, text, "r", "rank_pattern");
  alpha_ = read_setting(config, text, "lora_alpha", "alpha_pattern");
  rank_stabilised_ = config["use_rslora"].boolean_or(false);
}

AdapterConfig::Setting AdapterConfig::read_setting(const Json& config, std::string_view text,
                                                   std::string_view key,
                                                   std::string_view exceptions_key) {
  // The members come sorted, but it is their order in the file that counts.
  auto members = config[exceptions_key].members();
  const size_t start = text.find(json_quote(exceptions_key));
  std::ranges::sort(members, {}, [&](const auto& member) {
    return std::pair(text.find(json_quote(member.first), start), member.first);
  });

  Setting setting = {config[key]};
  for (const auto& [regex, value] : members) {
    try {
      setting.exceptions.emplace_back(
          tokenization::Pattern::regex(formatted(R"(^(.*\.)?({})$)", regex)), value);
    } catch (const Error&) {
      fail(Fault::file, "{} has the key {}, which is not a regular expression that sprat can read",
           config[exceptions_key].where(), json_quote(regex));
    }
  }
  return setting;
}

const Json& AdapterConfig::Setting::of(std::string_view module) const {
  for (const auto& [pattern, value] : exceptions) {
    bool matches = false;
    pattern.for_each_match(module, [&](size_t, size_t) { matches = true; });
    if (matches) return value;
  }
  return usual;
}

int64_t AdapterConfig::rank(std::string_view module) const {
  const Json& rank = rank_.of(module);
  if (rank.integer() < 1) rank.reject("at least 1");
  return rank.integer();
}

float AdapterConfig::scale(std::string_view module) const {
  const Json& alpha = alpha_.of(module);
  if (!(std::abs(alpha.number()) < 1e30)) alpha.reject("a finite number");
  const auto size = static_cast<double>(rank(module));
  return static_cast<float>(alpha.number() / (rank_stabilised_ ? std::sqrt(size) : size));
}

}  // namespace sprat
