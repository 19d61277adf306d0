#include "lab/kit/download.h"

#include <minizip/unzip.h>

#include <filesystem>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/file_lock.h"
#include "sprat/io/hub/digest.h"
#include "sprat/io/hub/http.h"

namespace sprat::lab {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_unpacked_bytes = 1 << 30;

void download_file(const std::string& url, const PinnedFile& pinned, const fs::path& path) {
  AtomicFile file(path);
  hub::BlobDigest digest({.sha256 = pinned.sha256});
  const std::string shown = pinned.name + " from " + hub::origin_of(url);
  const hub::Response response = hub::HttpSession().send(
      {.url = url, .timeout_seconds = 30}, [&](const hub::Response&, std::string_view bytes) {
        if (file.size() + bytes.size() > pinned.most_bytes) {
          fail(Fault::network, "{} is larger than the {} that it may have", shown,
               human_bytes(pinned.most_bytes));
        }
        digest.add(bytes);
        file.append(bytes);
        return true;
      });
  if (!response.failure.empty() || !response.succeeded()) {
    fail(Fault::network, "cannot download {}: {}; try again, or set SPRAT_LAB_MIRROR", shown,
         response.failure.empty() ? formatted("status {}", response.status) : response.failure);
  }
  if (const std::string found = digest.finish(); found != pinned.sha256) {
    fail(Fault::network, "{} has the SHA-256 {}, and not {}", shown, found, pinned.sha256);
  }
  file.commit();
}

void unpack_zip(const fs::path& archive, const fs::path& folder) {
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen64(archive.c_str()), unzClose);
  const auto expect = [&](bool holds, std::string_view otherwise = "it is damaged") {
    if (!holds) fail(Fault::file, "cannot unpack {}: {}", archive.filename().string(), otherwise);
  };
  expect(zip != nullptr);
  const std::string root = archive.stem().string() + "/";
  uint64_t total = 0;
  for (int status = unzGoToFirstFile(zip.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.get())) {
    unz_file_info64 entry = {};
    char letters[1024] = "";
    expect(status == UNZ_OK &&
           unzGetCurrentFileInfo64(zip.get(), &entry, letters, sizeof letters - 1, nullptr, 0,
                                   nullptr, 0) == UNZ_OK);
    const std::string name = letters;
    if (!name.starts_with(root) || name.ends_with('/')) continue;
    expect(hub::stays_inside(name.substr(root.size())), name + " lies outside its folder");
    expect(entry.uncompressed_size <= most_unpacked_bytes - total, "it holds too much");
    total += entry.uncompressed_size;

    std::string bytes(entry.uncompressed_size, '\0');
    expect(unzOpenCurrentFile(zip.get()) == UNZ_OK &&
           unzReadCurrentFile(zip.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
           unzCloseCurrentFile(zip.get()) == UNZ_OK);
    const fs::path path = folder / name.substr(root.size());
    fs::create_directories(path.parent_path());
    write_atomically(path, bytes);
  }
}

}  // namespace

void download_folder(const std::string& source, std::span<const PinnedFile> files,
                     const std::string& folder, const std::function<void(std::string_view)>& note) {
  const fs::path draft = folder + ".incomplete";
  try {
    fs::create_directories(draft.parent_path());
    const FileLock lock(draft.parent_path());
    lock.acquire([&] { note("Waiting for another download"); });
    if (fs::is_directory(folder)) return;
    fs::remove_all(draft);
    fs::create_directory(draft);
    try {
      for (const PinnedFile& file : files) {
        note("Downloading " + file.name);
        download_file(source + (source.ends_with('/') ? "" : "/") + file.name, file,
                      draft / file.name);
        if (!file.name.ends_with(".zip")) continue;
        unpack_zip(draft / file.name, draft);
        fs::remove(draft / file.name);
      }
      fs::rename(draft, folder);
    } catch (...) {
      fs::remove_all(draft);
      throw;
    }
  } catch (const fs::filesystem_error& error) {
    fail(Fault::file, "cannot write {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace sprat::lab
