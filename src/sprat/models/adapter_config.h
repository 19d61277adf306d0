#pragma once

#include <string>
#include <vector>

#include "sprat/base/json.h"
#include "sprat/text/tokenizer/pattern.h"

namespace sprat {

/// PEFT's adapter_config.json, as far as it bears on the result. The tensors say what is adapted.
class AdapterConfig {
 public:
  /// Throws, naming the key, if the file asks for anything but plain LoRA.
  explicit AdapterConfig(const std::string& path);

  /// For a module's path, such as "model.layers.0.mlp.up_proj".
  int64_t rank(std::string_view module) const;
  float scale(std::string_view module) const;

 private:
  /// A value for all modules, and exceptions of which the first that matches holds.
  struct Setting {
    Json usual;
    std::vector<std::pair<tokenization::Pattern, Json>> exceptions;

    const Json& of(std::string_view module) const;
  };

  static Setting read_setting(const Json& config, std::string_view text, std::string_view key,
                              std::string_view exceptions_key);

  Setting rank_;
  Setting alpha_;
  bool rank_stabilised_ = false;
};

}  // namespace sprat
