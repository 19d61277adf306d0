#include "sprat/io/locate.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/shared_library.h"
#include "sprat/io/dense_files.h"
#include "sprat/io/gguf.h"
#include "sprat/io/hub/fetch.h"
#include "sprat/io/hub/paths.h"
#include "sprat/io/hub/selection.h"
#include "sprat/io/safetensors.h"

namespace sprat {
namespace {

using namespace hub;

enum class FileKind { gguf, safetensors, pickle, other };

// Blobs in the cache have no extension, so the first bytes decide.
FileKind kind_of(const std::string& path) {
  const MappedFile file(path);
  const std::string_view start = file.text().substr(0, 64);
  if (start.starts_with("version https://git-lfs")) {
    fail(Fault::file, "{} is only a Git LFS pointer; run 'git lfs pull' in its folder", path);
  }
  if (has_gguf_signature(start)) return FileKind::gguf;
  // A safetensors header is under 4 GB, so the upper half of its length is zero.
  const size_t brace = start.find_first_not_of(" \t\r\n", 8);
  if (brace != start.npos && start[brace] == '{' && start.find_first_not_of('\0', 4) == 8) {
    return FileKind::safetensors;
  }
  return looks_pickled(start) && is_pickle(path) ? FileKind::pickle : FileKind::other;
}

ModelLocation locate_gguf(const std::string& path) {
  if (kind_of(path) != FileKind::gguf) {
    fail(Fault::file, "{} is not a GGUF file, despite its name; download it again", path);
  }
  return {.path = gguf_part_paths(path).front(), .is_gguf = true};
}

// Here, unlike on the Hub, it costs nothing to see which files are only named like old models.
Names local_models(const std::string& folder, Names files) {
  std::erase_if(files, [&](const std::string& file) {
    const std::string path = folder + "/" + file;
    return has_old_name(file) && (!size_of_file(path) || kind_of(path) != FileKind::gguf);
  });
  return preferred_models(files);
}

ModelLocation locate_folder(const std::string& folder, const LocateOptions& options) {
  const Names files = entries_of(folder);
  const bool configured = contains(files, config_file);
  const bool weighted = std::ranges::any_of(files, [](const std::string& file) {
    return file.ends_with(".safetensors") || file == index_file;
  });
  const bool enough = options.needs == Needs::tokenizer && has_tokenizer(files);
  const Names models = (configured && weighted) || enough ? Names() : local_models(folder, files);
  if (!models.empty()) {
    if (models.size() == 1) return locate_gguf(folder + "/" + models.front());
    fail(Fault::argument, "{} holds several {} models; name one of them: {}", folder,
         has_old_name(models.front()) ? "GGML" : "GGUF", some_of(models));
  }
  const bool needs_weights =
      options.needs == Needs::weights ||
      (options.needs == Needs::description && std::ranges::any_of(files, is_pickle));
  if (!enough && !(configured && (weighted || !needs_weights))) {
    refuse_files(files, folder);
  }
  if (configured && options.check_config) options.check_config(folder, folder);
  if (const std::string whole = whole_weights(files);
      options.needs != Needs::tokenizer && !whole.empty()) {
    kind_of(folder + "/" + whole);  // refuses what `git clone` left
  }
  return {.path = folder};
}

// A file stands for its folder only if that does not put other weights in its place.
void expect_weights_of_folder(const std::string& path) {
  const std::string folder = parent_of(path);
  const Names files = entries_of(folder);
  if (!contains(files, config_file)) {
    read_safetensors_metadata(path);  // a cut in its header would explain more
    fail(Fault::file, "{} has no config.json beside it; give the folder of a whole model", path);
  }
  if (base_name(path) == whole_weights(files)) return;
  Names weights = {std::string(weights_file)};
  if (!contains(files, weights_file) && contains(files, index_file)) {
    weights = shards_of(formatted("{}/{}", folder, index_file));
  }
  if (!contains(weights, base_name(path))) {
    fail(Fault::file,
         "{} is not among its folder's weights ({}); put it beside a config.json as {}", path,
         some_of(weights), weights_file);
  }
}

ModelLocation locate_file(const std::string& path, const LocateOptions& options) {
  if (is_dense_network(path)) {
    fail(Fault::argument,
         "{} is a dense network, which takes rows of numbers and no text; use it with 'sprat "
         "predict' or 'sprat serve'",
         path);
  }
  switch (kind_of(path)) {
    case FileKind::gguf: return locate_gguf(path);
    case FileKind::pickle: refuse_pickle(path);
    case FileKind::safetensors: expect_weights_of_folder(path); break;
    case FileKind::other:
      if (!is_folder_file(base_name(path))) {
        fail(Fault::file,
             "{} is neither a GGUF nor a safetensors file; give one of those, a model folder or a "
             "Hub id",
             path);
      }
  }
  return locate_folder(parent_of(path), options);
}

ModelLocation locate_builtin(const LocateOptions& options) {
  const std::string folder = beside_libsprat("sprat-builtin");
  if (!is_folder(folder)) {
    fail(Fault::file, "the model {} should be in {}; install sprat again", builtin_name, folder);
  }
  ModelLocation location = locate_folder(folder, options);
  location.name = builtin_name;
  return location;
}

}  // namespace

ModelLocation locate_model(std::string_view name, const LocateOptions& options) {
  const std::string path(name);
  if (access(path.c_str(), F_OK) == 0) {
    ModelLocation location =
        is_folder(path) ? locate_folder(path, options) : locate_file(path, options);
    location.name = path;
    location.model_type = options.model_type;
    return location;
  }
  if (lower_case(name) == builtin_name) return locate_builtin(options);
  if (looks_like_path(name)) {
    if (errno != ENOENT) fail_system("open", path);
    fail(Fault::file, "there is no file or folder {}; check the path, or give a Hub id (org/name)",
         path);
  }
  try {
    ModelLocation location = fetch_model(parse_model_name(name), options);
    location.model_type = options.model_type;
    return location;
  } catch (const Error& error) {
    // "models/llama" has the form of a Hub id, but is more likely a mistyped path.
    const size_t slash = path.find('/');
    if (error.fault() != Fault::network || !is_folder(path.substr(0, slash))) throw;
    fail(Fault::network, "there is no file or folder {}, and as a Hub id: {}", path, error.what());
  }
}

}  // namespace sprat
