#include "sprat/io/model_files.h"

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/io/hub/fetch.h"

namespace sprat {
namespace {

hub::ModelName parse_repository(std::string_view name) {
  if (hub::looks_like_path(name)) {
    fail(Fault::file, "there is no folder {}; check the path, or give a Hub id (org/name)", name);
  }
  hub::ModelName repository = hub::parse_model_name(name);
  if (!repository.selector.empty()) {
    fail(Fault::argument, "{} names a file; give org/name[@REVISION]", name);
  }
  return repository;
}

}  // namespace

std::vector<ModelFile> list_model_files(std::string_view name, const LocateOptions& options) {
  std::vector<ModelFile> files;
  if (const std::string folder(name); is_folder(folder)) {
    for (const std::string& entry : entries_of(folder)) {
      if (const auto bytes = size_of_file(folder + "/" + entry)) files.push_back({entry, *bytes});
    }
    return files;
  }
  for (const auto& [path, file] : hub::list_files(parse_repository(name), options)) {
    files.push_back({path, file.size});
  }
  return files;
}

std::string fetch_model_file(std::string_view name, std::string_view file,
                             const LocateOptions& options) {
  if (!is_folder(std::string(name))) {
    return hub::fetch_file(parse_repository(name), std::string(file), options);
  }
  std::string path = formatted("{}/{}", name, file);
  if (!size_of_file(path)) fail(Fault::argument, "{} has no file {}", name, file);
  return path;
}

}  // namespace sprat
