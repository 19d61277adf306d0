#include "sprat/io/hub/cache.h"

#include <algorithm>
#include <cstdio>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/base/mapped_file.h"
#include "sprat/io/hub/settings.h"

namespace sprat::hub {
namespace {

constexpr std::string_view folder_prefix = "models--";
constexpr int listing_format = 1;

void write_with_folders(const std::string& path, std::string_view bytes) {
  make_folders(parent_of(path));
  write_atomically(path, bytes);
}

}  // namespace

RepositoryCache::RepositoryCache(const std::string& repository)
    : folder_(
          formatted("{}/{}{}", cache_root(), folder_prefix, join(split(repository, '/'), "--"))) {}

Names RepositoryCache::repositories() {
  Names names;
  for (const std::string& entry : entries_of(cache_root())) {
    const size_t dashes = entry.find("--", folder_prefix.size());
    if (!entry.starts_with(folder_prefix) || dashes == entry.npos) continue;
    names.push_back(std::string(entry).replace(dashes, 2, "/").substr(folder_prefix.size()));
  }
  return names;
}

std::string RepositoryCache::lock_path(const RemoteFile& file) const {
  return formatted("{}/.locks/{}/{}.lock", parent_of(folder_), base_name(folder_), file.blob());
}

std::string RepositoryCache::header_path(const RemoteFile& file) const {
  return formatted("{}/.sprat/headers-v1/{}/{}", folder_, file.blob(), base_name(file.path));
}

std::optional<std::string> RepositoryCache::commit_of(const std::string& revision) const {
  if (is_hash(revision)) return revision;
  const std::string path = folder_ + "/refs/" + revision;
  Names commits;
  if (size_of_file(path)) {
    commits.emplace_back(trimmed(read_file(path)));
  } else if (revision.size() >= short_commit_length) {
    commits = entries_of(folder_ + "/snapshots");
    std::erase_if(commits, [&](const std::string& entry) { return !entry.starts_with(revision); });
  }
  return commits.size() == 1 && is_hash(commits[0]) ? std::optional(commits[0]) : std::nullopt;
}

void RepositoryCache::record_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit) write_with_folders(folder_ + "/refs/" + revision, commit);
}

std::optional<Listing> RepositoryCache::listing(const std::string& commit) const {
  try {
    const Json document = Json::read_if_present(formatted("{}/trees/{}.json", folder_, commit));
    if (document["format_version"].integer_or(0) != listing_format) return std::nullopt;
    Listing listing;
    for (const auto& [path, entry] : document["files"].members()) {
      listing[path] = {path, static_cast<uint64_t>(entry["size"].integer()),
                       entry["blob_id"].text(), entry["lfs_sha256"].text_or(""),
                       entry["xet_hash"].text_or("")};
      if (!listing[path].is_sound()) return std::nullopt;
    }
    return listing;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void RepositoryCache::record_listing(const std::string& commit, const Listing& listing) const {
  Names entries;
  for (const auto& [path, file] : listing) {
    std::string fields = formatted(R"("size": {}, "blob_id": "{}")", file.size, file.git_id);
    if (!file.sha256.empty()) {
      fields += formatted(R"(, "lfs_sha256": "{}", "lfs_size": {})", file.sha256, file.size);
    }
    if (is_hash(file.xet_hash)) fields += formatted(R"(, "xet_hash": "{}")", file.xet_hash);
    entries.push_back(formatted("{}: {{{}}}", json_quote(path), fields));
  }
  make_folders(snapshot(commit));  // huggingface_hub takes a repository without one for damaged
  write_with_folders(formatted("{}/trees/{}.json", folder_, commit),
                     formatted("{{\"format_version\": {}, \"files\": {{\n {}\n}}}}\n",
                               listing_format, join(entries, ",\n ")));
}

Listing RepositoryCache::present_files(const std::string& commit) const {
  Listing listing;
  for (const std::string& path : files_under(snapshot(commit))) {
    const auto size = size_of_file(snapshot(commit) + "/" + path);
    if (size) listing[path] = {path, *size};
  }
  return listing;
}

bool RepositoryCache::known_absent(const std::string& commit, const std::string& path) const {
  return size_of_file(formatted("{}/.no_exist/{}/{}", folder_, commit, path)).has_value();
}

bool RepositoryCache::provide(const std::string& commit, const RemoteFile& file) const {
  const std::string path = snapshot(commit) + "/" + file.path;
  if (size_of_file(path) == file.size) return true;
  if (size_of_file(blob_path(file)) != file.size) return false;

  std::string target = "../../blobs/" + file.blob();
  for (auto depth = std::ranges::count(file.path, '/'); depth > 0; --depth) target.insert(0, "../");
  make_folders(parent_of(path));
  if (!link_atomically(path, target) && std::rename(blob_path(file).c_str(), path.c_str()) != 0) {
    fail_system("create", path);
  }
  return true;
}

}  // namespace sprat::hub
