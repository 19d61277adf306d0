#include "sprat/io/safetensors.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/sizes.h"
#include "sprat/io/hub/selection.h"

namespace sprat {
namespace {

constexpr uint64_t max_header_bytes = 100'000'000;

struct Entry {
  StoredTensor tensor;
  int64_t begin;
  int64_t end;
};

// Type names carry their width: "bf16", "u8", "f8_e4m3", "f4".
int64_t bits_of(const std::string& type) {
  if (type == "bool") return 8;
  const size_t digit = std::min(type.find_first_of("123456789"), type.size());
  return std::strtol(type.c_str() + digit, nullptr, 10);
}

Entry read_entry(const std::string& name, const Json& json) {
  Entry entry = {.tensor = {.name = name, .type = lower_case(json["dtype"].text())}};
  StoredTensor& tensor = entry.tensor;
  const int64_t width = bits_of(tensor.type);
  if (width == 0) json["dtype"].reject("a safetensors type");
  if (const Format* format = find_format(tensor.type); format && format->block_values == 1) {
    tensor.format = format;
  }

  for (const Json& size : json["shape"].items()) tensor.shape.push_back(size.integer());
  const auto bits = checked_product(tensor.shape, width);
  if (!bits || *bits % 8 != 0) json["shape"].reject("a possible shape");

  const std::vector<Json> offsets = json["data_offsets"].items();
  if (offsets.size() != 2) json["data_offsets"].reject("two offsets");
  entry.begin = offsets[0].integer();
  entry.end = offsets[1].integer();
  if (entry.begin < 0 || entry.end < entry.begin || entry.end - entry.begin != *bits / 8) {
    json["data_offsets"].reject(formatted("two offsets {} bytes apart", *bits / 8));
  }
  return entry;
}

std::string_view header_of(const MappedFile& file) {
  uint64_t size = 0;
  if (file.bytes().size() >= sizeof size) std::memcpy(&size, file.bytes().data(), sizeof size);
  if (file.text().starts_with("version https://git-lfs")) {
    fail(Fault::file, "{} is a Git LFS pointer, not the weights; run 'git lfs pull'", file.path());
  }
  if (size == 0 || size > max_header_bytes) {
    fail(Fault::file, "{} is not a safetensors file; download it again", file.path());
  }
  if (!fits_within(sizeof size, size, file.bytes().size())) {
    fail(Fault::file, "{} is truncated: it ends inside its header; download it again", file.path());
  }
  return file.text().substr(sizeof size, size);
}

bool leaves_folder(const std::string& name) {
  return name.starts_with('/') || ("/" + name + "/").find("/../") != std::string::npos ||
         name.find('\0') != std::string::npos;
}

std::vector<StoredTensor> read_shards(const std::string& folder, const Json& weight_map) {
  std::map<std::string, std::set<std::string>> shards;
  for (const auto& [tensor, shard] : weight_map.members()) {
    if (leaves_folder(shard.text())) shard.reject("a file inside the model's folder");
    shards[shard.text()].insert(tensor);
  }
  if (shards.empty()) weight_map.reject("a map from tensors to files");

  std::vector<StoredTensor> tensors;
  for (auto& [shard, wanted] : shards) {
    const std::string path = folder + "/" + shard;
    if (access(path.c_str(), F_OK) != 0) {
      fail(Fault::file, "{} is missing; the model needs all {} shards", path, shards.size());
    }
    for (StoredTensor& tensor : read_safetensors(path)) {
      if (wanted.erase(tensor.name) != 0) tensors.push_back(std::move(tensor));
    }
    if (!wanted.empty()) {
      fail(Fault::file, "{} lacks {}, which the index puts there; download the model again", path,
           *wanted.begin());
    }
  }
  return tensors;
}

}  // namespace

std::vector<StoredTensor> read_safetensors(const std::string& path, FileExtent extent) {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::string_view header = header_of(*file);
  const auto data = file->bytes().subspan(sizeof(uint64_t) + header.size());

  std::vector<Entry> entries;
  for (const auto& [name, json] : Json::parse(header, path).members()) {
    if (name != "__metadata__") entries.push_back(read_entry(name, json));
  }
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });

  std::vector<StoredTensor> tensors;
  int64_t covered = 0;
  for (Entry& entry : entries) {
    if (entry.begin != covered) {
      fail(Fault::file, "{} is damaged: {} starts at byte {}, not {}; download it again", path,
           entry.tensor.name, entry.begin, covered);
    }
    covered = entry.end;
    if (extent == FileExtent::whole) {
      if (entry.end > std::ssize(data)) {
        fail(Fault::file, "{} is truncated: it ends before the end of {}; download it again", path,
             entry.tensor.name);
      }
      entry.tensor.bytes = data.subspan(entry.begin, entry.end - entry.begin);
      entry.tensor.file = file;
    }
    tensors.push_back(std::move(entry.tensor));
  }
  if (covered < std::ssize(data) && extent == FileExtent::whole) {
    fail(Fault::file, "{} is damaged: {} bytes follow its last tensor; download it again", path,
         std::ssize(data) - covered);
  }
  return tensors;
}

Json read_safetensors_metadata(const std::string& path) {
  return Json::parse(header_of(MappedFile(path)), path)["__metadata__"];
}

std::vector<StoredTensor> read_safetensors_folder(const std::string& folder) {
  const std::string whole = folder + "/" + hub::whole_weights(entries_of(folder));
  if (size_of_file(whole)) return read_safetensors(whole);
  const Json index = Json::read_if_present(formatted("{}/{}", folder, hub::index_file));
  if (!index.present()) {
    fail(Fault::file,
         "{} has no model.safetensors and no index of shards; download the weights under "
         "those names, which are transformers'",
         folder);
  }
  return read_shards(folder, index["weight_map"]);
}

}  // namespace sprat
