// Only tokenizer.json says how text is split. Other files give a family's name, or imply one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/tokenizer/pipeline.h"

namespace sprat::tokenization {

struct Family {
  /// The values of GGUF's tokenizer.ggml.pre that mean it.
  std::vector<std::string_view> names;
  /// Regexes, each of which splits what the one before leaves.
  std::vector<std::string> splits;
  bool ignores_merges = false;
  /// Whether texts start with BOS, unless the file says.
  bool adds_bos = false;
};

/// Null if no byte-level family has that name.
const Family* find_family(std::string_view name);

/// Adds the steps that split text as the family does and spell it in bytes, and their inverse.
void use_byte_level(Pipeline& pipeline, const Family& family, bool add_prefix_space);

}  // namespace sprat::tokenization
