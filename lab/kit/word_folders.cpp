#include "lab/kit/word_folders.h"

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "lab/kit/audio.h"
#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

using SoundPaths = std::vector<std::filesystem::path>;

// The folders in a folder, or else its WAV files.
SoundPaths sound_entries(const std::filesystem::path& folder, bool wants_folders) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error) fail(Fault::file, "cannot read the folder {}: {}", folder.string(), error.message());
  SoundPaths found;
  for (const auto& entry : entries) {
    const char first = entry.path().filename().string().front();
    if (first == '.' || entry.is_directory(error) != wants_folders) continue;
    if (wants_folders ? first != '_' : strcasecmp(entry.path().extension().c_str(), ".wav") == 0) {
      found.push_back(entry.path());
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

WordFolders read_word_folders(const std::string& folder) {
  SoundPaths inner = sound_entries(folder, true);
  if (inner.size() == 1) inner = sound_entries(inner.front(), true);
  WordFolders all;
  for (const auto& word : inner) {
    const SoundPaths files = sound_entries(word, false);
    for (const auto& file : files) {
      const Sound sound = read_wav(file);
      if (std::ssize(sound.samples) > sound.rate) ++all.cropped;
      const std::string name = file.filename();
      const size_t underscore = name.find('_');
      all.clips.push_back({loudest_second(sound), static_cast<int32_t>(all.words.size()),
                           underscore == std::string::npos ? "" : name.substr(0, underscore)});
    }
    if (!files.empty()) all.words.push_back(word.filename());
  }
  if (all.words.size() < 2) {
    fail(Fault::file,
         "{} should hold a folder of WAV files for each of two or more words; if it holds an "
         "archive, unpack that",
         folder);
  }
  return all;
}

ClipSplit split_by_clip(const WordFolders& data) {
  std::vector<int32_t> training;
  std::vector<int32_t> validation;
  std::vector<int32_t> test;
  std::vector<int> seen(data.words.size());
  for (const int32_t row : randperm(std::ssize(data.clips)).to_vector<int32_t>()) {
    const int place = seen[data.clips[row].word]++ % 10;
    (place == 0 ? test : place == 1 ? validation : training).push_back(row);
  }
  if (const auto rarest = std::ranges::min_element(seen); *rarest < 3) {
    fail(Fault::file, "each word needs 3 clips or more, and '{}' has {}",
         data.words[rarest - seen.begin()], *rarest);
  }
  return {tensor(training), tensor(validation), tensor(test)};
}

std::optional<ClipSplit> split_by_speaker(const WordFolders& data) {
  std::map<std::string, bool> is_held_out;
  for (const WordClip& clip : data.clips) is_held_out[clip.speaker] = false;
  if (is_held_out.contains("") || is_held_out.size() < 2) return {};
  const auto places = randperm(std::ssize(is_held_out)).to_vector<int32_t>();
  for (size_t i = 0; auto& [speaker, held] : is_held_out) {
    held = places[i++] < std::max<int64_t>(1, std::ssize(places) / 10);
  }

  std::vector<int32_t> training;
  std::vector<int32_t> validation;
  std::vector<int32_t> test;
  int others = 0;
  for (const int32_t row : randperm(std::ssize(data.clips)).to_vector<int32_t>()) {
    const bool is_test = is_held_out[data.clips[row].speaker];
    (is_test ? test : others++ % 10 == 0 ? validation : training).push_back(row);
  }
  if (training.empty()) return {};
  return ClipSplit{tensor(training), tensor(validation), tensor(test)};
}

}  // namespace sprat::lab
