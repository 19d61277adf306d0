#include "sprat/models/encoder/spec.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/io/gguf.h"
#include "sprat/models/spec.h"

namespace sprat {
namespace {

constexpr std::string_view encoder_families[] = {"bert", "roberta", "xlm-roberta"};

// GGUF's keys, after "bert.", and what config.json calls them.
constexpr std::pair<std::string_view, std::string_view> encoder_keys[] = {
    {"attention.head_count", "num_attention_heads"},
    {"attention.layer_norm_epsilon", "layer_norm_eps"},
    {"block_count", "num_hidden_layers"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"feed_forward_length", "intermediate_size"}};

// Keys that are read elsewhere, or that the shapes of the tensors repeat.
constexpr std::string_view repeated_keys[] = {
    "attention.head_count_kv",  "attention.key_length", "attention.value_length",
    "classifier.output_labels", "pooling_type",         "vocab_size"};

int64_t label_count(const Config& config) {
  const bool classifies = std::ranges::any_of(
      config["architectures"].items(),
      [](const Json& name) { return name.text().ends_with("ForSequenceClassification"); });
  if (!classifies) return 0;
  const auto named = std::ssize(config["id2label"].members());
  return named != 0 ? named : config.size_or("num_labels", 2);
}

void refuse_unknown_keys(const GgufFile& file) {
  constexpr std::string_view prefix = "bert.";
  for (const auto& [key, value] : file.metadata()) {
    if (!key.starts_with(prefix)) continue;
    const std::string_view setting = std::string_view(key).substr(prefix.size());
    if (std::ranges::any_of(encoder_keys, [&](auto known) { return known.first == setting; }) ||
        std::ranges::count(repeated_keys, setting) != 0 ||
        (setting == "attention.causal" && !value.boolean())) {
      continue;
    }
    fail(Fault::unsupported, "{} is a setting that sprat cannot apply; choose another model",
         value.where());
  }
}

// Of a matrix, or 0 if the file lacks it. A matrix of one row may be stored as a vector.
int64_t stored_rows(const GgufFile& file, std::string_view name) {
  const auto found = std::ranges::find(file.tensors(), name, &StoredTensor::name);
  if (found == file.tensors().end()) return 0;
  return found->shape.size() < 2 ? 1 : found->shape.front();
}

}  // namespace

bool is_encoder_family(std::string_view family) {
  return std::ranges::count(encoder_families, family) != 0;
}

void expect_encoder_family(std::string_view family, const std::string& source) {
  if (is_encoder_family(family)) return;
  fail(Fault::unsupported,
       "{} is of the family '{}', and this command takes only an encoder ({}), such as "
       "sentence-transformers/all-MiniLM-L6-v2 to embed or cross-encoder/ms-marco-MiniLM-L6-v2 to "
       "rerank; a decoder can embed from Python or C",
       source, family, join(encoder_families));
}

EncoderSpec describe_encoder(const Config& config) {
  const std::string family = config["model_type"].text();
  expect_encoder_family(family, config.source());
  require(config["is_decoder"], false);
  require(config["is_causal"], false);
  require(config["add_cross_attention"], false);
  require_text(config["position_embedding_type"], "absolute");
  if (config["quantization_config"].present()) refuse(config["quantization_config"], "null");

  EncoderSpec spec = {
      .vocabulary = config.size("vocab_size"),
      .token_types = config.size_or("type_vocab_size", 2),
      .width = config.size("hidden_size"),
      .layers = positive_size(config["num_hidden_layers"], max_layers),
      .heads = config.size("num_attention_heads"),
      .mlp = {.hidden = config.size("intermediate_size"),
              .activation = config.activation_or("hidden_act", Activation::gelu),
              .gated = false,
              .biased = true},
      .norm = {.centred = true, .epsilon = config.epsilon_or("layer_norm_eps", 1e-12F)},
      .positions = config.size_or("max_position_embeddings", 512),
      .labels = label_count(config),
  };
  if (spec.width % spec.heads != 0)
    config["num_attention_heads"].reject("a divisor of hidden_size");
  if (family != "bert") {
    spec.padding_token = config["pad_token_id"].integer_or(1);
    if (*spec.padding_token < 0 || *spec.padding_token >= spec.positions - 1) {
      config["pad_token_id"].reject("a position that leaves others after it");
    }
  }
  return spec;
}

// Converters call all three families "bert", and cut RoBERTa's unused positions off the table.
EncoderSpec describe_encoder(const GgufFile& file, const std::string& source) {
  expect_encoder_family(file.at("general.architecture").text(), source);
  refuse_unknown_keys(file);
  std::vector<std::string> members = {R"("model_type": "bert")"};
  for (const auto& [key, name] : encoder_keys) {
    const GgufValue& value = file.at(formatted("bert.{}", key));
    if (!std::isfinite(value.number())) fail(Fault::file, "{} is not finite", value.where());
    members.push_back(formatted(R"("{}": {})", name, value.number()));
  }
  // A table that is absent is reported by its name, once it is asked for.
  for (const auto& [table, name] :
       {std::pair("token_embd.weight", "vocab_size"), {"token_types.weight", "type_vocab_size"}}) {
    members.push_back(
        formatted(R"("{}": {})", name, std::max<int64_t>(stored_rows(file, table), 1)));
  }
  EncoderSpec spec = describe_encoder(Config(Json::parse("{" + join(members) + "}", file.path())));
  spec.labels = stored_rows(file, "cls.output.weight");
  return spec;
}

}  // namespace sprat
