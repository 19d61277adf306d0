#include "sprat/io/hub/inventory.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/io/gguf.h"
#include "sprat/io/hub/cache.h"
#include "sprat/io/hub/selection.h"

namespace sprat::hub {
namespace {

Names commits_in(const RepositoryCache& cache) {
  Names commits = entries_of(cache.folder() + "/snapshots");
  std::erase_if(commits, [](const std::string& entry) { return !is_hash(entry); });
  return commits;
}

Names revisions_at(const RepositoryCache& cache, const std::string& commit) {
  Names revisions = files_under(cache.folder() + "/refs");
  std::erase_if(revisions, [&](const std::string& ref) { return cache.commit_of(ref) != commit; });
  return revisions;
}

bool all_present(const std::string& folder, const Names& files) {
  return std::ranges::all_of(files, [&](const std::string& file) {
    return size_of_file(folder + "/" + file).has_value();
  });
}

bool has_whole_safetensors(const std::string& snapshot) {
  const std::string whole = whole_weights(entries_of(snapshot));
  if (!whole.empty() && size_of_file(snapshot + "/" + whole)) return true;
  try {
    return all_present(snapshot, shards_of(formatted("{}/{}", snapshot, index_file)));
  } catch (const Error&) {
    return false;
  }
}

Names whole_models(const std::string& snapshot) {
  Names whole;
  if (has_whole_safetensors(snapshot)) whole.emplace_back("safetensors");
  const Names models = gguf_models(files_under(snapshot));
  for (const std::string& model : models) {
    if (all_present(snapshot, gguf_part_paths(model))) whole.push_back(selector_for(model, models));
  }
  return whole;
}

CachedRepository describe(const std::string& name) {
  const RepositoryCache cache(name);
  CachedRepository repository = {name};
  std::set<std::string> counted;
  for (const std::string& file : files_under(cache.folder())) {
    const std::string path = real_path(cache.folder() + "/" + file);
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0 || !counted.insert(path).second) continue;
    repository.bytes += status.st_size;
    repository.modified = std::max(repository.modified, status.st_mtime);
    repository.unfinished = repository.unfinished || file.ends_with(".incomplete");
  }
  for (const std::string& commit : commits_in(cache)) {
    const Names revisions = revisions_at(cache, commit);
    const std::string revision =
        revisions.empty() ? commit.substr(0, short_commit_length) : revisions.front();
    for (const std::string& model : whole_models(cache.snapshot(commit))) {
      repository.models.push_back(contains(revisions, "main") ? model
                                                              : "@" + revision + ":" + model);
    }
  }
  std::ranges::sort(repository.models, {}, [](const std::string& model) {
    return std::pair(model.starts_with('@'), model);
  });
  return repository;
}

// Deletes parts of one repository, and refuses any that a link puts somewhere else.
class Remover {
 public:
  explicit Remover(const ModelName& name)
      : name_(name),
        cache_(name.repository),
        home_(real_path(parent_of(cache_.folder())) + "/" + base_name(cache_.folder()) + "/") {}

  void remove_repository() const {
    if (!contains(RepositoryCache::repositories(), name_.repository)) refuse_absent();
    remove_tree(cache_.folder());
  }

  void remove_revision() const {
    const std::string commit = chosen_commits().front();
    Names revisions = revisions_at(cache_, commit);
    const bool shared = revisions.size() > 1 && contains(revisions, name_.revision);
    if (shared) revisions = {name_.revision};
    for (const std::string& revision : revisions) remove(cache_.folder() + "/refs/" + revision);
    if (shared) return;
    remove_files(commit, files_under(cache_.snapshot(commit)));
    remove(cache_.snapshot(commit));
    remove(formatted("{}/trees/{}.json", cache_.folder(), commit));
    remove(formatted("{}/.no_exist/{}", cache_.folder(), commit));
    if (commits_in(cache_).empty()) remove_repository();
  }

  void remove_model() const {
    Names models;
    for (const std::string& commit : chosen_commits()) {
      for (const std::string& model : gguf_models(files_under(cache_.snapshot(commit)))) {
        if (!contains(models, model)) models.push_back(model);
      }
    }
    const Names matches = matching_models(models, name_.selector);
    if (matches.empty()) refuse_absent();
    if (matches.size() > 1) {
      fail(Fault::argument, "{} can mean several files; name one of {}", name_.text(),
           some_of(matches));
    }
    for (const std::string& commit : chosen_commits()) {
      remove_files(commit, gguf_part_paths(matches.front()));
    }
  }

 private:
  [[noreturn]] void refuse_absent() const {
    fail(Fault::argument, "{} is not in the cache; 'sprat list' shows what is", name_.text());
  }

  Names chosen_commits() const {
    Names commits = commits_in(cache_);
    if (name_.revision.empty()) return commits;
    const auto named = cache_.commit_of(name_.revision);
    if (!named || !contains(commits, *named)) refuse_absent();
    return {*named};
  }

  void remove(const std::string& path) const {
    if (!(real_path(parent_of(path)) + "/").starts_with(home_)) {
      fail(Fault::file, "a link puts {} outside the folder of {}; delete it yourself", path,
           name_.repository);
    }
    remove_tree(path);
  }

  // Removes files from a snapshot, and then those of their blobs that no snapshot uses.
  void remove_files(const std::string& commit, const Names& files) const {
    std::set<std::string> released;
    for (const std::string& file : files) {
      const std::string path = cache_.snapshot(commit) + "/" + file;
      released.insert(real_path(path));
      remove(path);
    }
    const std::string snapshots = cache_.folder() + "/snapshots/";
    for (const std::string& file : files_under(snapshots)) {
      released.erase(real_path(snapshots + file));
    }
    const std::string blobs = cache_.folder() + "/blobs/";
    for (const std::string& blob : entries_of(blobs)) {
      if (released.contains(real_path(blobs + blob))) remove(blobs + blob);
    }
  }

  const ModelName& name_;
  RepositoryCache cache_;
  std::string home_;
};

// Counts no file that a link leads to.
uint64_t own_bytes(const std::string& folder) {
  uint64_t bytes = 0;
  struct stat status = {};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return 0;
  for (const std::string& file : files_under(folder)) {
    const bool found = lstat((folder + "/" + file).c_str(), &status) == 0;
    if (found && S_ISREG(status.st_mode)) bytes += status.st_size;
  }
  return bytes;
}

}  // namespace

std::vector<CachedRepository> cached_repositories() {
  std::vector<CachedRepository> repositories;
  for (const std::string& name : RepositoryCache::repositories()) {
    repositories.push_back(describe(name));
  }
  return repositories;
}

std::string real_folder_of(const std::string& repository) {
  return real_path(RepositoryCache(repository).folder()) + "/";
}

uint64_t remove_from_cache(const ModelName& name) {
  const std::string folder = RepositoryCache(name.repository).folder();
  const uint64_t before = own_bytes(folder);
  const Remover remover(name);
  if (!name.selector.empty()) {
    remover.remove_model();
  } else if (!name.revision.empty()) {
    remover.remove_revision();
  } else {
    remover.remove_repository();
  }
  return before - std::min(before, own_bytes(folder));
}

}  // namespace sprat::hub
