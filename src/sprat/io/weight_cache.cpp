#include "sprat/io/weight_cache.h"

#include <algorithm>
#include <cctype>

#include "sprat/base/digest.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/base/machine.h"
#include "sprat/base/sizes.h"

namespace sprat::weight_cache {
namespace {

constexpr std::string_view signature = "sprat mapped weights ";
constexpr std::string_view version_line = "1\n";
constexpr int64_t header_unit = 4096;
constexpr size_t longest_header = 1 << 20;
constexpr int64_t nanoseconds = 1'000'000'000;

Header parse_header(const Json& json) {
  Header header = {.model = json["model"].text(),
                   .mix = json["mix"].text(),
                   .key = json["key"].text(),
                   .data_bytes = json["data_bytes"].integer(),
                   .sealed = json["sealed"].integer()};
  for (const Json& source : json["sources"].items()) {
    header.sources.push_back(
        {source["path"].text(), source["bytes"].integer(), source["modified_ns"].integer()});
  }
  if (header.sources.empty()) json["sources"].reject("a list of files");
  return header;
}

State state_of(const Source& source) {
  try {
    return Source::of(MappedFile(source.path)) == source ? State::sound : State::source_changed;
  } catch (const Error&) {
    return State::source_gone;
  }
}

// What a person would call the model whose first file is `source`.
std::string label_of(const std::string& source) {
  const std::string parent = parent_of(source);
  std::string label = base_name(source);
  if (base_name(parent) == "blobs") {
    label = base_name(parent_of(parent));
    if (const size_t dashes = label.rfind("--"); dashes != label.npos) label.erase(0, dashes + 2);
  } else if (label.ends_with(".safetensors")) {
    label = base_name(parent);
  } else if (label.ends_with(".gguf")) {
    label.resize(label.rfind('.'));
  }
  label.resize(std::min<size_t>(label.size(), 64));
  const auto plain = [](unsigned char letter) { return letter < 128 && std::isalnum(letter) != 0; };
  std::ranges::replace_if(
      label, [&](char letter) { return !plain(letter) && letter != '-' && letter != '.'; }, '_');
  label.erase(label.begin(), std::ranges::find_if(label, plain));  // neither hidden, nor a flag
  return label.empty() ? "model" : label;
}

}  // namespace

Source Source::of(const MappedFile& file) {
  return {real_path(file.path()), std::ssize(file.bytes()), file.modified_ns()};
}

std::string Header::bytes() const {
  std::vector<std::string> files;
  files.reserve(sources.size());
  for (const Source& source : sources) {
    files.push_back(formatted(R"({{"path": {}, "bytes": {}, "modified_ns": {}}})",
                              json_quote(source.path), source.bytes, source.modified_ns));
  }
  std::string text = formatted(
      R"({}{}{{"model": {}, "mix": "{}", "sources": [{}], "key": "{}", "data_bytes": {}, )"
      R"("sealed": {}}})"
      "\n",
      signature, version_line, json_quote(model), mix, join(files), key, data_bytes, sealed);
  text.resize(round_up(std::ssize(text), header_unit));
  return text;
}

std::string_view describe(State state) {
  constexpr std::string_view texts[] = {"it is sound",           "it is unfinished",
                                        "it is damaged",         "another version of sprat made it",
                                        "its model has changed", "its model is gone"};
  return texts[static_cast<int>(state)];
}

std::string folder() { return cache_folder().empty() ? "" : cache_folder() + "/mapped"; }

std::string path_for(const Header& header) {
  if (folder().empty()) {
    fail(Fault::argument, "there is no folder to keep mapped weights in; set SPRAT_CACHE or HOME");
  }
  const std::string& source = header.sources.front().path;
  return formatted("{}/{}-{}{}{}{}", folder(), label_of(source), digest(source).substr(0, 8),
                   header.mix.empty() ? "" : "-", header.mix, extension);
}

Entry examine(const MappedFile& file) {
  Entry entry = {file.path(), std::ssize(file.bytes()), file.modified_ns() / nanoseconds};
  const bool draft = file.path().ends_with(draft_extension);
  if (draft) entry.state = State::unfinished;

  const std::string_view start = file.text().substr(0, longest_header);
  if (!start.starts_with(signature)) return entry;
  if (!start.substr(signature.size()).starts_with(version_line)) {
    entry.state = State::other_version;
    return entry;
  }
  const size_t first = signature.size() + version_line.size();
  const size_t end = start.find('\n', first);
  if (end == start.npos) return entry;
  try {
    entry.header = parse_header(Json::parse(start.substr(first, end - first), file.path()));
  } catch (const Error&) {
    return entry;
  }
  const int64_t data_start = round_up(static_cast<int64_t>(end) + 1, header_unit);
  if (draft || entry.bytes - data_start != entry.header.data_bytes ||
      entry.modified != entry.header.sealed) {
    return entry;
  }
  entry.state = State::sound;
  for (const Source& source : entry.header.sources) {
    entry.state = std::max(entry.state, state_of(source));
  }
  return entry;
}

std::vector<Entry> entries() {
  std::vector<Entry> found;
  for (const std::string& name : entries_of(folder())) {
    if (!name.ends_with(extension) && !name.ends_with(draft_extension)) continue;
    const std::string path = folder() + "/" + name;
    try {
      found.push_back(examine(MappedFile(path)));
    } catch (const Error&) {
      // One that has just gone is left out, and one that cannot be read is damaged.
      if (const auto size = size_of_file(path))
        found.push_back({path, static_cast<int64_t>(*size)});
    }
  }
  return found;
}

}  // namespace sprat::weight_cache
