#include "sprat/models/encoder/sentence_settings.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/io/gguf.h"
#include "sprat/io/hub/paths.h"

namespace sprat {
namespace {

Pooling pooling_named(const Json& mode) {
  std::vector<std::string_view> known;
  for (const PoolingNames& names : pooling_names) {
    if (names.mode == mode.text()) return names.pooling;
    known.push_back(names.mode);
  }
  refuse(mode, join(known));
}

std::vector<Pooling> read_poolings(const Json& config) {
  std::vector<Pooling> poolings;
  if (const Json modes = config["pooling_mode"]; modes.present()) {
    for (const Json& mode : modes.is_array() ? modes.items() : std::vector{modes}) {
      poolings.push_back(pooling_named(mode));
    }
  } else {
    for (const PoolingNames& names : pooling_names) {
      if (config[names.flag].boolean_or(false)) poolings.push_back(names.pooling);
    }
  }
  return poolings.empty() ? std::vector{Pooling::mean} : poolings;
}

// The class of a module, which has moved between the library's packages. Empty if it is foreign.
std::string class_of(const Json& module) {
  const std::string& type = module["type"].text();
  return type.starts_with("sentence_transformers.") ? type.substr(type.rfind('.') + 1) : "";
}

void read_modules(const std::string& folder, const EncoderSpec& spec, SentenceSettings& settings) {
  constexpr std::string_view order[] = {"Transformer", "Pooling", "Normalize"};
  size_t next = 0;
  for (const Json& module : Json::read_if_present(folder + "/modules.json").items()) {
    const std::string kind = class_of(module);
    if (kind == "Dropout") continue;  // which acts only in training
    if (next == std::size(order) || kind != order[next++]) {
      refuse(module["type"], "Transformer, Pooling and Normalize, in that order");
    }
    const std::string path = module["path"].text_or("");
    if (kind == "Transformer") {
      if (!path.empty()) refuse(module["path"], "a transformer at the top of the folder");
      continue;
    }
    if (!hub::stays_inside(path)) module["path"].reject("a folder inside the model's");
    const std::string file = formatted("{}/{}/config.json", folder, path);
    if (kind == "Pooling") {
      const Json config = Json::read(file);
      settings.poolings = read_poolings(config);
      if (!settings.prompt.empty()) require(config["include_prompt"], true);
    } else {
      const Json config = Json::read_if_present(file);
      require_text(config["module_input_name"], "sentence_embedding");
      require_text(config["module_output_name"], "sentence_embedding");
      settings.normalises = true;
    }
  }
  if (next == 1 && spec.labels == 0) {
    fail(Fault::unsupported, "{}/modules.json has no Pooling, so it gives no vector for a text",
         folder);
  }
}

// Early versions named this file for the family.
Json read_transformer_module(const std::string& folder) {
  for (const char* family : {"bert", "roberta", "xlm-roberta"}) {
    Json module = Json::read_if_present(formatted("{}/sentence_{}_config.json", folder, family));
    if (module.present()) return module;
  }
  return {};
}

void read_text_handling(const std::string& folder, const EncoderSpec& spec,
                        SentenceSettings& settings) {
  const Json module = read_transformer_module(folder);
  require_text(module["transformer_task"],
               spec.labels != 0 ? "sequence-classification" : "feature-extraction");
  require_text(module["modality_config"]["text"]["method_output_name"],
               spec.labels != 0 ? "logits" : "last_hidden_state");
  for (const char* key : {"processing_kwargs", "processor_kwargs", "tokenizer_args", "config_args",
                          "config_kwargs"}) {
    if (!module[key].members().empty()) refuse(module[key], "{}");
  }
  settings.lowers = module["do_lower_case"].boolean_or(false);

  const Json tokenizer = Json::read_if_present(folder + "/tokenizer_config.json");
  settings.cuts_start = tokenizer["truncation_side"].text_or("right") == "left";
  // transformers writes 1e30 for no limit.
  const Json limit = first_present({module["max_seq_length"], tokenizer["model_max_length"]});
  const bool limited = limit.present() && limit.number() < static_cast<double>(spec.context());
  settings.limit = limited ? positive_size(limit) : spec.context();
}

bool is_sigmoid(const Json& activation) {
  const std::string name = activation.text_or("torch.nn.Sigmoid");
  if (name.starts_with("torch.") && name.ends_with(".Sigmoid")) return true;
  if (name.starts_with("torch.") && name.ends_with(".Identity")) return false;
  refuse(activation, "torch.nn.Sigmoid and torch.nn.Identity");
}

}  // namespace

SentenceSettings read_sentence_settings(const std::string& folder, const Config& config,
                                        const EncoderSpec& spec) {
  SentenceSettings settings;
  const Json model = Json::read_if_present(folder + "/config_sentence_transformers.json");
  if (const Json name = model["default_prompt_name"]; name.present()) {
    settings.prompt = model["prompts"][name.text()].text_or("");
  }
  read_modules(folder, spec, settings);
  read_text_handling(folder, spec, settings);
  settings.dimensions = spec.width * std::ssize(settings.poolings);
  if (const Json kept = model["truncate_dim"]; kept.present()) {
    settings.dimensions = std::min(settings.dimensions, positive_size(kept));
  }
  if (spec.labels != 0) {
    settings.sigmoid = is_sigmoid(
        first_present({model["activation_fn"], config["sentence_transformers"]["activation_fn"],
                       config["sbert_ce_default_activation_function"]}));
  }
  return settings;
}

SentenceSettings read_sentence_settings(const GgufFile& file, const EncoderSpec& spec) {
  SentenceSettings settings = {
      .limit = spec.context(), .normalises = true, .dimensions = spec.width};
  const GgufValue* type = file.find("bert.pooling_type");
  if (type == nullptr || spec.labels != 0) return settings;
  switch (type->integer()) {
    case 1: break;
    case 2: settings.poolings = {Pooling::first}; break;
    case 3: settings.poolings = {Pooling::last}; break;
    default:
      fail(Fault::unsupported, "{} is {}, and sprat supports only 1 (mean), 2 (cls) and 3 (last)",
           type->where(), type->integer());
  }
  return settings;
}

}  // namespace sprat
