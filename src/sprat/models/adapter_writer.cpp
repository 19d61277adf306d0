#include "sprat/models/adapter_writer.h"

#include "sprat/base/atomic_file.h"
#include "sprat/base/strings.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/models/arrangement.h"

namespace sprat {
namespace {

// A multimodal model holds its decoder one level deeper.
std::string path_in(const Checkpoint& model, const std::string& path) {
  const std::string_view prefix = find_family(model.config()).folder.naming.prefix;
  const bool is_wrapped =
      !model.location().is_gguf && model.config().outer("text_config").present();
  if (!is_wrapped || !path.starts_with(prefix)) return path;
  return std::string(wrapped_decoder_prefixes[0]).append(path, prefix.size());
}

}  // namespace

void write_adapter(const std::string& folder, const Adapter& adapter, double alpha,
                   const Checkpoint& model) {
  std::map<std::string, Tensor> tensors;
  std::vector<std::string> modules;
  int64_t rank = 0;
  for (const auto& [key, target] : adapter.targets()) {
    const std::string path = path_in(model, key);
    const LoraPair pair = adapter.in_peft_order(key);
    tensors.emplace(formatted("{}{}{}", peft_prefix, path, peft_a_ending), pair.a);
    tensors.emplace(formatted("{}{}{}", peft_prefix, path, peft_b_ending), pair.b);
    modules.push_back(json_quote(path));
    rank = pair.a.shape()[0];
  }
  write_safetensors(folder + "/adapter_model.safetensors", tensors, {{"format", "pt"}});

  // Whole paths make PEFT refuse a model whose modules have other names, and not skip them.
  const ModelLocation& base = model.location();
  write_atomically(folder + "/adapter_config.json",
                   formatted(R"({{
  "peft_type": "LORA",
  "task_type": "CAUSAL_LM",
  "base_model_name_or_path": {},
  "r": {},
  "lora_alpha": {},
  "lora_dropout": 0.0,
  "bias": "none",
  "target_modules": [
    {}
  ]
}}
)",
                             base.is_gguf ? "null" : json_quote(base.name), rank, alpha,
                             join(modules, ",\n    ")));
}

}  // namespace sprat
