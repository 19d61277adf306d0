// Which files of a repository or a folder make up a model. Only names are looked at.
#pragma once

#include "sprat/io/hub/name.h"
#include "sprat/io/hub/paths.h"
#include "sprat/io/locate.h"

namespace sprat::hub {

constexpr std::string_view config_file = "config.json";
constexpr std::string_view weights_file = "model.safetensors";
constexpr std::string_view index_file = "model.safetensors.index.json";
/// Where GPTQ and AWQ may keep their settings.
constexpr std::string_view quantiser_files[] = {"quantize_config.json", "quant_config.json"};

struct Selection {
  bool is_gguf = false;
  /// Whether that file is from before GGUF. It then has no header, and is of use only whole.
  bool is_old = false;
  /// What says whether the model can run and where its weights are. These files are tiny.
  Names settings;
  /// Tokenizer and chat-template files.
  Names text;
  /// Empty if they are not needed, or if `sharded` says that the index names them.
  Names weights;
  bool sharded = false;
};

/// Throws, naming the choices, unless `files` hold exactly one model that `name` can mean.
Selection select_files(const Names& files, const ModelName& name, Needs needs);

/// The weight files that an index names.
Names shards_of(const std::string& index_path);

/// Whether a file is named as models from before GGUF are, and not as PyTorch's and others' are.
bool has_old_name(std::string_view file);
/// The first part of each GGUF model, and the files with old names. Projectors and importance
/// matrices are no models.
Names gguf_models(const Names& files);
/// The same, with old files only if there are no others.
Names preferred_models(const Names& files);
/// Those of `models` that a file name or a quantisation, in any case, stands for.
Names matching_models(const Names& models, const std::string& selector);
/// The shortest selector that picks `model` out of `models`, such as "Q4_K_M".
std::string selector_for(const std::string& model, const Names& models);

bool has_tokenizer(const Names& files);
/// The file that holds all of a folder's weights: `weights_file`, or else, unless there is an
/// index, the only safetensors file that could. Empty if there is none.
std::string whole_weights(const Names& files);
bool has_safetensors(const Names& files);
/// Whether this is one of the small files that a model folder is read from.
bool is_folder_file(std::string_view file);
bool is_quantiser_file(std::string_view file);
bool is_pickle(std::string_view file);
/// Whether a file starts as PyTorch's do, zipped or not.
bool looks_pickled(std::string_view start);

[[noreturn]] void refuse_pickle(const std::string& what);
/// Says what keeps `files` from being a model.
[[noreturn]] void refuse_files(const Names& files, const std::string& where);

}  // namespace sprat::hub
