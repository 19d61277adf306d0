#pragma once

#include <filesystem>
#include <string_view>

#include "sprat/train/gpt/corpus.h"
#include "sprat/train/gpt/model.h"

namespace sprat::train {

/// All that save_gpt2_folder() writes.
inline constexpr std::string_view gpt2_folder_files[] = {"config.json", "model.safetensors",
                                                         "tokenizer.json", "tokenizer_config.json"};

/// Writes the model and the corpus's tokenizer as transformers saves a GPT2LMHeadModel. `type` is
/// f32, f16 or bf16. Throws, and writes nothing, if a weight is too large for it.
void save_gpt2_folder(const Gpt& model, const Corpus& corpus, DType type,
                      const std::filesystem::path& folder);

}  // namespace sprat::train
