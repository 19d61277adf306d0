#include "sprat/io/hub/selection.h"

#include <algorithm>
#include <cctype>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/io/gguf.h"

namespace sprat::hub {
namespace {

constexpr std::string_view preferred_quants[] = {"Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M",
                                                 "Q6_K",   "Q8_0",   "BF16", "F16"};

// How the files begin that end in ".bin" and are not old models.
constexpr std::string_view foreign_names[] = {".",
                                              "pytorch_model",
                                              "diffusion_pytorch_model",
                                              "adapter_model",
                                              "training_args",
                                              "optimizer",
                                              "scheduler",
                                              "openvino_",
                                              "weight.bin"};

// What sentence-transformers saves beside an encoder.
bool is_sentence_setting(std::string_view file) {
  return file == "modules.json" || file == "config_sentence_transformers.json" ||
         (file.starts_with("sentence_") && file.ends_with("_config.json")) ||
         file.ends_with("_Pooling/config.json") || file.ends_with("_Normalize/config.json");
}

bool is_setting(std::string_view file) {
  return file == config_file || file == "generation_config.json" || is_sentence_setting(file) ||
         is_quantiser_file(file);
}

bool is_old_vocabulary(std::string_view file) {
  return file == "tokenizer.model" || file == "vocab.json" || file == "merges.txt" ||
         file == "vocab.txt";
}

bool is_text_file(std::string_view file) {
  return file == "tokenizer.json" || file == "tokenizer_config.json" ||
         file == "special_tokens_map.json" || file == "added_tokens.json" ||
         file == "chat_template.jinja" || is_old_vocabulary(file) ||
         (file.starts_with("additional_chat_templates/") && file.ends_with(".jinja"));
}

// The path without its extension or "-00001-of-00002.gguf".
std::string stem_of(const std::string& model) {
  const bool is_split = gguf_part_paths(model).size() > 1;
  return model.substr(0, is_split ? model.size() - 20 : model.rfind('.'));
}

// "f16" is not in "x-bf16", nor "q4_0" in "x-q4_0_4_4".
bool names_quant(const std::string& stem, const std::string& quant) {
  const std::string padded = "/" + stem + "/";
  for (size_t at = padded.find(quant, 1); at != padded.npos; at = padded.find(quant, at + 1)) {
    if (std::isalnum(static_cast<unsigned char>(padded[at - 1])) == 0 &&
        padded.find_first_of("-./", at + quant.size()) == at + quant.size()) {
      return true;
    }
  }
  return false;
}

std::string choices(const Names& models) {
  Names selectors;
  for (const std::string& model : models) selectors.push_back(selector_for(model, models));
  return some_of(selectors);
}

std::string choose_gguf(const Names& models, const ModelName& name) {
  Names matches = name.selector.empty() ? models : matching_models(models, name.selector);
  if (name.selector.empty()) {
    for (const std::string_view quant : preferred_quants) {
      if (Names found = matching_models(models, std::string(quant)); !found.empty()) {
        matches = std::move(found);
        break;
      }
    }
  }
  if (matches.empty()) {
    fail(Fault::argument, "{} has no GGUF model '{}'; choose from {}", name.repository,
         name.selector, choices(models));
  }
  if (matches.size() > 1) {
    fail(Fault::argument, "{} can mean several models; write {}:FILE with one of {}", name.text(),
         name.repository, some_of(matches));
  }
  return matches.front();
}

// Its neighbours may say what it does not: its model type, and the merges of its tokenizer.
Selection select_old(const Names& files, const std::string& model) {
  Selection selection = {.is_gguf = true, .is_old = true, .weights = {model}};
  const std::string folder = model.substr(0, model.size() - base_name(model).size());
  for (const char* neighbour : {"config.json", "tokenizer.json"}) {
    if (contains(files, folder + neighbour)) selection.text.push_back(folder + neighbour);
  }
  return selection;
}

Selection select_gguf(const Names& files, const ModelName& name, Needs needs) {
  const std::string& selector = name.selector;
  const bool exact =
      (selector.ends_with(".gguf") || has_old_name(selector)) && contains(files, selector);
  Names models = preferred_models(files);
  if (!selector.empty() && matching_models(models, selector).empty()) models = gguf_models(files);
  const std::string model = exact ? selector : choose_gguf(models, name);
  if (has_old_name(model)) return select_old(files, model);
  Names parts = gguf_part_paths(model);
  if (needs == Needs::tokenizer) parts.resize(1);
  return {.is_gguf = true, .weights = std::move(parts)};
}

Selection select_folder(const Names& files, Needs needs) {
  Selection selection;
  const bool has_json = contains(files, "tokenizer.json");
  for (const std::string& file : files) {
    if (is_setting(file)) selection.settings.push_back(file);
    if (is_text_file(file) && !(has_json && is_old_vocabulary(file))) {
      selection.text.push_back(file);
    }
  }
  if (needs == Needs::tokenizer) return selection;
  selection.sharded = whole_weights(files).empty();
  if (selection.sharded) {
    selection.settings.emplace_back(index_file);
  } else {
    selection.weights.push_back(whole_weights(files));
  }
  return selection;
}

}  // namespace

Selection select_files(const Names& files, const ModelName& name, Needs needs) {
  const std::string& selector = name.selector;
  const bool wants_folder = contains(files, selector) &&
                            (is_folder_file(selector) || selector == whole_weights(files) ||
                             (selector.starts_with("model-") &&
                              selector.ends_with(".safetensors") && contains(files, index_file)));
  const bool has_gguf = !gguf_models(files).empty();
  if (!selector.empty() && !wants_folder) {
    if (contains(files, selector) && is_pickle(selector) && !has_old_name(selector))
      refuse_pickle(name.text());
    if (has_gguf) return select_gguf(files, name, needs);
    fail(Fault::argument, "{} has no GGUF files to choose from; leave out ':{}'", name.repository,
         selector);
  }
  if (contains(files, config_file) && has_safetensors(files)) return select_folder(files, needs);
  // An old file would have to be fetched whole for its tokenizer, and may be no model at all.
  const bool enough = needs == Needs::tokenizer && has_tokenizer(files);
  const bool only_old = std::ranges::all_of(gguf_models(files), has_old_name);
  if (has_gguf && !wants_folder && !(enough && only_old)) return select_gguf(files, name, needs);
  if (enough) return select_folder(files, needs);
  refuse_files(files, name.repository);
}

Names shards_of(const std::string& index_path) {
  Names shards;
  const Json map = Json::read(index_path)["weight_map"];
  for (const auto& [tensor, shard] : map.members()) {
    if (!stays_inside(shard.text())) shard.reject("a file inside the model's folder");
    if (!contains(shards, shard.text())) shards.push_back(shard.text());
  }
  if (shards.empty()) map.reject("a map from tensors to files");
  return shards;
}

bool has_old_name(std::string_view file) {
  const std::string name = lower_case(base_name(std::string(file)));
  const auto begins = [&](std::string_view start) { return name.starts_with(start); };
  return (name.ends_with(".bin") || name.ends_with(".ggml")) &&
         std::ranges::none_of(foreign_names, begins);
}

Names preferred_models(const Names& files) {
  Names models = gguf_models(files);
  if (!std::ranges::all_of(models, has_old_name)) std::erase_if(models, has_old_name);
  return models;
}

Names gguf_models(const Names& files) {
  Names models;
  for (const std::string& file : files) {
    if (has_old_name(file)) models.push_back(file);
    const std::string lower = lower_case(base_name(file));
    if (!lower.ends_with(".gguf") || lower.starts_with('.') || lower.ends_with("imatrix.gguf") ||
        lower.find("mmproj") != lower.npos) {
      continue;
    }
    // Some repositories offer one model both whole and in parts.
    const std::string whole = stem_of(file) + ".gguf";
    const std::string model = contains(files, whole) ? whole : gguf_part_paths(file).front();
    if (!contains(models, model)) models.push_back(model);
  }
  return models;
}

Names matching_models(const Names& models, const std::string& selector) {
  const std::string first_part = gguf_part_paths(selector).front();
  if (contains(models, first_part)) return {first_part};
  Names matches;
  for (const std::string& model : models) {
    if (lower_case(base_name(model)) == lower_case(first_part) ||
        names_quant(lower_case(stem_of(model)), lower_case(selector))) {
      matches.push_back(model);
    }
  }
  return matches;
}

std::string selector_for(const std::string& model, const Names& models) {
  const std::string stem = stem_of(model);
  const std::string quant = stem.substr(stem.find_last_of("-./") + 1);
  return !quant.empty() && matching_models(models, quant).size() == 1 ? quant : model;
}

bool has_tokenizer(const Names& files) {
  return contains(files, "tokenizer.json") || contains(files, "tokenizer.model") ||
         contains(files, "vocab.txt") ||
         (contains(files, "vocab.json") && contains(files, "merges.txt"));
}

std::string whole_weights(const Names& files) {
  if (contains(files, weights_file)) return std::string(weights_file);
  Names found;
  for (const std::string& file : files) {
    // Not a shard, an adapter, or weights under Mistral's own names.
    const bool is_other = file.find("-of-") != file.npos || file.starts_with("adapter_") ||
                          file.starts_with("consolidated") || file.starts_with('.');
    if (file.ends_with(".safetensors") && file == base_name(file) && !is_other)
      found.push_back(file);
  }
  return found.size() == 1 && !contains(files, index_file) ? found.front() : "";
}

bool has_safetensors(const Names& files) {
  return !whole_weights(files).empty() || contains(files, index_file);
}

bool is_folder_file(std::string_view file) {
  return is_setting(file) || is_text_file(file) || file == index_file;
}

bool is_quantiser_file(std::string_view file) {
  return std::ranges::count(quantiser_files, file) != 0;
}

bool is_pickle(std::string_view file) {
  return file.ends_with(".bin") || file.ends_with(".pt") || file.ends_with(".pth") ||
         file.ends_with(".ckpt") || file.ends_with(".pkl");
}

bool looks_pickled(std::string_view start) {
  return start.starts_with("PK\3\4") || start.starts_with('\x80');
}

void refuse_pickle(const std::string& what) {
  fail(Fault::unsupported,
       "{} holds pickled weights, which sprat never opens since they can run code; use a "
       "safetensors or GGUF copy, or make one with transformers: "
       "AutoModelForCausalLM.from_pretrained(MODEL).save_pretrained(FOLDER), and the same with "
       "AutoTokenizer",
       what);
}

void refuse_files(const Names& files, const std::string& where) {
  if (contains(files, "adapter_config.json") && !contains(files, config_file)) {
    fail(Fault::unsupported,
         "{} is an adapter, not a whole model; give it to its base model with --lora", where);
  }
  const auto is_checkpoint = [](const std::string& file) {
    return is_pickle(file) && file != "training_args.bin";
  };
  if (!has_safetensors(files) && std::ranges::any_of(files, is_checkpoint)) refuse_pickle(where);
  if (contains(files, config_file)) {
    fail(Fault::file, "{} has no weights ({} or a GGUF file); name a whole model", where,
         weights_file);
  }
  fail(Fault::file, "{} has neither a config.json nor a GGUF file; name a whole model", where);
}

}  // namespace sprat::hub
