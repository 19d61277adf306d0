#pragma once

#include <map>
#include <string_view>

#include "sprat/models/config.h"
#include "sprat/models/spec.h"
#include "sprat/models/tensor_set.h"

namespace sprat {

class GgufSettings;

/// How a family's Hugging Face checkpoints differ from Llama's.
struct FolderDialect {
  TensorNaming naming = {.prefix = "model."};
  /// The rows that RoPE turns are stored in adjacent pairs.
  bool pairs_rows = false;
  /// Q, K and V are one tensor, and so are an MLP's gate and up projection.
  bool fuses_inputs = false;
  /// In that tensor, each key head follows its queries and precedes its values.
  bool groups_inputs = false;
  /// Undoes what the names alone cannot. It may settle what only the tensors tell.
  void (*arrange)(TensorSet&, DecoderSpec&, const Config&) = nullptr;
};

/// How a family's GGUF files differ from the usual ones.
struct GgufDialect {
  /// Families that share one are told apart by the `complete` of the first.
  std::string_view architecture;
  Renames renames;
  /// Keys that other families cannot apply, each with its name in config.json.
  std::map<std::string_view, std::string_view> own_keys;
  /// The rows that RoPE turns are stored in adjacent pairs.
  bool pairs_rows = false;
  /// Q, K and V are one tensor, and so are an MLP's gate and up projection.
  bool fuses_inputs = false;
  /// Adds what the architecture takes for granted to the settings that were read.
  void (*complete)(GgufSettings&) = nullptr;
  /// Keys that llama.cpp needs even where they say nothing, each with the number to write then.
  std::vector<std::pair<std::string_view, std::variant<int64_t, double>>> idle_keys;
};

/// A kind of model. Each is a few dozen lines in families/, and a line in family.cpp.
struct Family {
  /// config.json's `model_type`. The same with "_text" after it is accepted too.
  std::string_view name;
  /// What configs said instead before transformers had the family.
  std::vector<std::string_view> older_names;
  DecoderSpec (*describe)(const Config&);
  FolderDialect folder;
  GgufDialect gguf;
};

/// The family that a config's `model_type` names. Throws, listing the known ones, if none does.
const Family& find_family(const Config& config);
/// The same for GGUF's name. `source` names the file in the error.
const Family& find_gguf_family(std::string_view architecture, const std::string& source);

/// Throws if the family is unknown, or if the config asks for anything that is not implemented.
DecoderSpec describe_decoder(const Config& config);

}  // namespace sprat
