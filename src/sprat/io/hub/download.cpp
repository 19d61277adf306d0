#include "sprat/io/hub/download.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/file_lock.h"
#include "sprat/base/folders.h"
#include "sprat/base/machine.h"
#include "sprat/base/mapped_file.h"
#include "sprat/io/gguf.h"
#include "sprat/io/hub/digest.h"
#include "sprat/io/hub/selection.h"

namespace sprat::hub {
namespace {

constexpr uint64_t largest_header = 256 << 20;

std::string draft_path(const RepositoryCache& cache, const RemoteFile& file) {
  return cache.blob_path(file) + ".incomplete";
}

void expect_room(const std::string& folder, uint64_t bytes) {
  if (const auto room = free_disk_bytes(folder); room && *room < bytes) {
    fail(Fault::resource,
         "the download needs {}, but {} has {} free; make room with 'sprat rm', or set HF_HOME",
         human_bytes(bytes), parent_of(folder), human_bytes(*room));
  }
}

// Brings the draft to its full size, and returns whether its hash is right.
bool complete(const Downloader& from, const RemoteFile& file, AtomicFile& draft,
              const std::function<void(uint64_t)>& progress) {
  BlobDigest digest(file);
  if (draft.size() > 0) digest.add(MappedFile(draft.draft_path()).text());
  from.client.read(from.commit, file, draft.size(), file.size, [&](std::string_view bytes) {
    digest.add(bytes);
    draft.append(bytes);
    progress(draft.size());
  });
  return digest.finish() == file.blob();
}

void fetch_blob(const Downloader& from, const RemoteFile& file,
                const std::function<void(uint64_t)>& progress) {
  make_folders(parent_of(from.cache.lock_path(file)));
  const FileLock lock(from.cache.lock_path(file));  // huggingface_hub takes the same one
  const bool locked = lock.acquire([&] {
    if (from.notice) from.notice(formatted("waiting for another download of {}", file.path));
  });
  if (from.cache.provide(from.commit, file)) return;

  const std::string blob = from.cache.blob_path(file);
  make_folders(parent_of(blob));
  AtomicFile draft = locked ? AtomicFile(blob, draft_path(from.cache, file)) : AtomicFile(blob);
  // If a resumed file is wrong, the fault may lie in the part that was here already.
  for (bool resumed = draft.size() > 0; !complete(from, file, draft, progress); resumed = false) {
    draft.clear();
    if (!resumed) {
      fail(Fault::network,
           "{} arrived with the wrong hash and was discarded; try again, and check any proxy or "
           "mirror",
           file.path);
    }
  }
  draft.commit();
  from.cache.provide(from.commit, file);
}

}  // namespace

void Downloader::fetch(std::span<const RemoteFile> files, const Progress& progress) const {
  std::vector<std::pair<const RemoteFile*, uint64_t>> wanted;  // with the bytes that each has
  uint64_t done = 0;
  uint64_t total = 0;
  for (const RemoteFile& file : files) {
    if (cache.provide(commit, file)) continue;
    const uint64_t drafted = size_of_file(draft_path(cache, file)).value_or(0);
    wanted.emplace_back(&file, std::min(drafted, file.size));
    done += wanted.back().second;
    total += file.size;
  }
  if (wanted.empty()) return;
  expect_room(cache.folder(), total - done);

  if (progress) progress(done, total);
  for (const auto& [file, had] : wanted) {
    const uint64_t others = done - had;
    const auto report = [&](uint64_t bytes) {
      done = others + bytes;
      if (progress) progress(done, total);
    };
    fetch_blob(*this, *file, report);
    report(file->size);
  }
}

void Downloader::check_signature(const RemoteFile& file, const std::string& name) const {
  std::string start;
  if (file.size >= 4) client.read(commit, file, 0, 4, [&](auto bytes) { start += bytes; });
  if (has_gguf_signature(start)) return;
  if (looks_pickled(start)) refuse_pickle(name);
  fail(Fault::unsupported, "{} on the Hub is neither a GGML nor a GGUF file; use another file",
       file.path);
}

void Downloader::fetch_header(const RemoteFile& file, bool is_gguf) const {
  std::string start;
  uint64_t length = 0;  // until it is known
  for (uint64_t end = is_gguf ? 1 << 20 : 1 << 16; length == 0 || length > start.size();
       end = length > 0 ? length : 2 * end) {
    if (start.size() == file.size || end > largest_header) {
      fail(Fault::file, "{} on the Hub has a damaged header; use another file", file.path);
    }
    client.read(commit, file, start.size(), std::min(end, file.size),
                [&](std::string_view bytes) { start += bytes; });
    if (is_gguf) {
      length = GgufFile::header_size(std::as_bytes(std::span(start)), file.path);
    } else if (start.size() >= sizeof length) {
      std::memcpy(&length, start.data(), sizeof length);
      length = std::min(length, largest_header) + sizeof length;
    }
  }
  make_folders(parent_of(cache.header_path(file)));
  write_atomically(cache.header_path(file), std::string_view(start).substr(0, length));
}

}  // namespace sprat::hub
