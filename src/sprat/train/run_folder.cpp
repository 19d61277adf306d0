#include "sprat/train/run_folder.h"

#include <algorithm>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/io/hub/selection.h"
#include "sprat/train/checkpoint_file.h"

namespace sprat::train {
namespace {

constexpr std::string_view checkpoint_name = "training.checkpoint";
constexpr std::string_view curve_name = "loss.svg";
constexpr std::string_view summary_name = "summary.json";

// The files that a run might replace, or leave in a folder that no longer describes them.
bool belongs_to_a_model(const std::string& name) {
  return name.ends_with(".safetensors") || name.ends_with("config.json") ||
         name == "tokenizer.json" || name == summary_name || name == curve_name;
}

void expect_folder_or_nothing(const std::filesystem::path& path) {
  if (path.empty()) fail(Fault::argument, "--out is empty; name a folder");
  std::error_code absent;
  if (!std::filesystem::exists(path, absent) || is_folder(path)) return;
  fail(Fault::argument, "{} is not a folder; give --out another name", path.string());
}

std::string created_folder(const std::filesystem::path& path) {
  expect_folder_or_nothing(path);
  make_folders(path);
  return path;
}

void claim_folder(const FileLock& lock, const std::filesystem::path& path, Start start) {
  const std::string name = path.string();
  lock.acquire([&] {
    fail(Fault::argument, "another run is using {}; wait for it, or give another --out", name);
  });
  if (start == Start::overwrite) return;
  hub::Names files = entries_of(path);
  if (hub::contains(files, checkpoint_name)) {
    if (start == Start::resume) return;
    if (const int64_t steps = steps_in_checkpoint(path / checkpoint_name); steps > 0) {
      fail(Fault::argument,
           "{} holds a run at step {}; add --resume to continue it or --overwrite to replace it, "
           "or give another --out",
           name, steps);
    }
    // That run has nothing to lose, but the result of one before it may lie here still.
    std::erase(files, curve_name);
  }
  const auto found = std::ranges::find_if(files, belongs_to_a_model);
  if (found == files.end()) return;
  fail(Fault::argument, "{} holds {}{}; add --overwrite to replace it, or give another --out", name,
       *found, start == Start::resume ? ", and no checkpoint to resume from" : " already");
}

}  // namespace

RunFolder::RunFolder(const std::filesystem::path& path, Start start)
    : path_(path), lock_(created_folder(path)) {
  claim_folder(lock_, path, start);
  for (const std::string& name : entries_of(path)) {
    if (is_draft_name(name)) remove_tree(path / name);
  }
}

void RunFolder::check(const std::filesystem::path& path, Start start) {
  expect_folder_or_nothing(path);
  if (is_folder(path)) claim_folder(FileLock(path), path, start);
}

void RunFolder::expect_no_leftovers(const std::filesystem::path& path,
                                    std::span<const std::string_view> results) {
  hub::Names leftovers;
  for (const std::string& name : entries_of(path)) {
    if (name.starts_with('.') || std::ranges::count(results, name) != 0) continue;
    if (name.ends_with(".safetensors") || name == "adapter_config.json" ||
        name == "additional_chat_templates" || hub::is_folder_file(name)) {
      leftovers.push_back(name);
    }
  }
  if (leftovers.empty()) return;
  fail(Fault::argument,
       "{} holds {}, which this run would not replace and a loader could mix with its result; "
       "move that away, or give another --out",
       path.string(), hub::some_of(leftovers));
}

std::string RunFolder::checkpoint_in(const std::filesystem::path& path) {
  return path / checkpoint_name;
}

std::string RunFolder::curve() const { return path_ / curve_name; }
std::string RunFolder::summary() const { return path_ / summary_name; }

}  // namespace sprat::train
