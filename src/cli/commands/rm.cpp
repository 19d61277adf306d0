#include <unistd.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/io/hub/inventory.h"
#include "sprat/io/weight_cache.h"

namespace sprat::cli {
namespace {

using MappedFiles = std::vector<weight_cache::Entry>;

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The mapped files that `text` names: by their own name, or by a path of their model.
MappedFiles mapped_files_named(const std::string& text) {
  std::string path = real_path(text);
  if (path.ends_with('/')) path.pop_back();
  MappedFiles files = weight_cache::entries();
  std::erase_if(files, [&](const weight_cache::Entry& file) {
    const auto holds_weights = [&](const weight_cache::Source& source) {
      return path == source.path || path == parent_of(source.path);
    };
    const bool named = text == base_name(file.path) || path == real_path(file.path) ||
                       path == file.header.model ||
                       std::ranges::any_of(file.header.sources, holds_weights);
    return text.empty() || !named;
  });
  return files;
}

// The mapped files whose model was in `folder`, and is no longer.
MappedFiles mapped_files_left_by(const std::string& folder) {
  MappedFiles files = weight_cache::entries();
  std::erase_if(files, [&](const weight_cache::Entry& file) {
    return !file.header.model.starts_with(folder) || path_exists(file.header.model);
  });
  return files;
}

void report_deletion(const std::string& name, uint64_t freed) {
  note(formatted("deleted {}, which freed {}", name, human_bytes(freed)));
}

void remove_mapped(const MappedFiles& files) {
  for (const weight_cache::Entry& file : files) {
    remove_tree(file.path);
    report_deletion(base_name(file.path), file.bytes);
  }
}

hub::ModelName hub_name(const std::string& text) {
  try {
    return hub::parse_model_name(text);
  } catch (const Error&) {
    if (!path_exists(text) && !hub::looks_like_path(text) &&
        !text.ends_with(weight_cache::extension)) {
      throw;
    }
    fail(Fault::argument,
         "there are no mapped weights for {}, and a local model is never deleted; give a Hub id, "
         "or a name from 'sprat list'",
         text);
  }
}

void remove_download(const hub::ModelName& name) {
  const std::string folder = hub::real_folder_of(name.repository);
  // Another program may have deleted the repository already.
  if (path_exists(folder) || mapped_files_left_by(folder).empty()) {
    report_deletion(name.text(), hub::remove_from_cache(name));
  }
  remove_mapped(mapped_files_left_by(folder));
}

class Remove : public Command {
 public:
  Usage usage() override {
    return {
        .name = "rm",
        .summary = "Delete downloaded models and mapped weights",
        .options = {{.names = "MODEL",
                     .target = &models_,
                     .help = "A repository, or its @REVISION or :FILE-OR-QUANT; or mapped weights, "
                             "by their name or their model's path",
                     .required = true}},
        .examples = {"sprat rm smollm2:360m", "sprat rm bartowski/SmolLM2-135M-Instruct-GGUF:Q8_0"},
    };
  }

  void run() override {
    // Every name is understood before anything is deleted.
    std::vector<std::variant<MappedFiles, hub::ModelName>> targets;
    for (const std::string& model : models_) {
      if (MappedFiles files = mapped_files_named(model); !files.empty()) {
        targets.emplace_back(std::move(files));
      } else {
        targets.emplace_back(hub_name(model));
      }
    }
    for (const auto& target : targets) {
      if (const auto* files = std::get_if<MappedFiles>(&target)) {
        remove_mapped(*files);
      } else {
        remove_download(std::get<hub::ModelName>(target));
      }
    }
  }

 private:
  std::vector<std::string> models_;
};

}  // namespace

std::unique_ptr<Command> make_rm_command() { return std::make_unique<Remove>(); }

}  // namespace sprat::cli
