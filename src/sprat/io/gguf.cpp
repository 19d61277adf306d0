#include "sprat/io/gguf.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/io/old/tiny_gpt.h"
#include "sprat/io/old/translation.h"

namespace sprat {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t max_dimensions = 4;

struct HeaderCutShort : Error {
  explicit HeaderCutShort(const std::string& source)
      : Error(Fault::file,
              source + " ends inside its header: it is truncated or damaged; download it again") {}
};

struct Header {
  std::map<std::string, GgufValue, std::less<>> metadata;
  std::vector<StoredTensor> tensors;
  std::vector<uint64_t> offsets;
  size_t size = 0;
};

// Nothing is allocated for a count until the bytes that it counts have been read.
class HeaderReader {
 public:
  HeaderReader(std::span<const std::byte> bytes, const std::string& source)
      : bytes_(bytes), source_(source) {}

  Header read() {
    check_signature();
    const auto tensor_count = next_size();
    const auto key_count = next_size();
    Header header;
    for (uint64_t i = 0; i < key_count; ++i) {
      const std::string key(next_text());
      if (key.empty()) damaged("a metadata key is empty");
      if (!header.metadata.emplace(key, next_value(key)).second) damaged(key + " appears twice");
    }
    for (uint64_t i = 0; i < tensor_count; ++i) {
      header.tensors.push_back(next_tensor());
      header.offsets.push_back(next<uint64_t>());
    }
    header.size = position_;
    return header;
  }

 private:
  [[noreturn]] void damaged(const std::string& how) const {
    fail(Fault::file, "{} is damaged: {}; download or convert it again", source_, how);
  }

  const std::byte* take(uint64_t count, uint64_t width = 1) {
    if (count > (bytes_.size() - position_) / width) throw HeaderCutShort(source_);
    position_ += count * width;
    return bytes_.data() + position_ - count * width;
  }

  template <class T>
  T next() {
    T value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  // A count, a length or a dimension.
  uint64_t next_size() {
    return size_bytes_ == sizeof(uint32_t) ? next<uint32_t>() : next<uint64_t>();
  }

  std::string_view next_text() {
    const auto length = next_size();
    return {reinterpret_cast<const char*>(take(length)), length};
  }

  void check_signature() {
    if (bytes_.size() < 4 || std::memcmp(take(4), "GGUF", 4) != 0) {
      fail(Fault::file, "{} is not a GGUF file; give a GGUF file, a model folder or a Hub id",
           source_);
    }
    const auto version = next<uint32_t>();
    if (version != 0 && version % 0x10000 == 0) {
      fail(Fault::unsupported, "{} is big-endian; use a little-endian GGUF file", source_);
    }
    if (version < 1 || version > 3) {
      fail(Fault::unsupported, "{} has GGUF version {}; use a file of version 1 to 3", source_,
           version);
    }
    if (version == 1) size_bytes_ = sizeof(uint32_t);
  }

  GgufType next_type(const std::string& key) {
    const auto type = next<GgufType>();
    if (type > GgufType::f64) damaged(key + " has an unknown type");
    return type;
  }

  GgufValue next_value(const std::string& key) {
    GgufType element = next_type(key);
    const bool is_array = element == GgufType::array;
    if (is_array) element = next_type(key);
    if (element == GgufType::array) damaged(key + " is an array of arrays");
    const uint64_t count = is_array ? next_size() : 1;

    const size_t start = position_;
    if (element == GgufType::text) {
      for (uint64_t i = 0; i < count; ++i) next_text();
    } else {
      take(count, gguf_type_size(element));
    }
    return {
        source_ + ": " + key, element, is_array, count, bytes_.subspan(start, position_ - start),
        size_bytes_};
  }

  StoredTensor next_tensor() {
    StoredTensor tensor;
    tensor.name = next_text();
    const auto rank = next<uint32_t>();
    if (rank > max_dimensions) damaged(formatted("{} has {} dimensions", tensor.name, rank));
    tensor.shape.resize(rank);
    for (uint32_t i = rank; i-- > 0;) tensor.shape[i] = static_cast<int64_t>(next_size());

    const auto type = next<uint32_t>();
    tensor.format = find_gguf_format(type);
    if (tensor.format == nullptr) {
      fail(Fault::unsupported, "{}: {} has the unknown or retired type {}; use another file",
           source_, tensor.name, type);
    }
    tensor.type = tensor.format->name;
    if (!checked_product(tensor.shape, tensor.format->block_bytes) ||
        (rank == 0 ? 1 : tensor.shape.back()) % tensor.format->block_values != 0) {
      damaged(formatted("{} cannot have the shape [{}] in {}", tensor.name, join(tensor.shape),
                        tensor.type));
    }
    return tensor;
  }

  std::span<const std::byte> bytes_;
  const std::string& source_;
  size_t position_ = 0;
  size_t size_bytes_ = sizeof(uint64_t);
};

void locate_tensors(Header& header, const std::shared_ptr<const MappedFile>& file) {
  const auto stated = header.metadata.find("general.alignment");
  const int64_t alignment = stated == header.metadata.end() ? 32 : stated->second.integer();
  if (alignment < 1 || alignment > (1 << 30)) {
    fail(Fault::file, "{} is damaged: its alignment is {}", file->path(), alignment);
  }
  const size_t start = round_up(static_cast<int64_t>(header.size), alignment);
  const auto data = file->bytes().subspan(std::min(start, file->bytes().size()));

  for (size_t i = 0; i < header.tensors.size(); ++i) {
    StoredTensor& tensor = header.tensors[i];
    const uint64_t size = tensor.format->bytes(*checked_product(tensor.shape));
    if (!fits_within(header.offsets[i], size, data.size())) {
      fail(Fault::file, "{} is truncated: it ends before the end of {}; download it again",
           file->path(), tensor.name);
    }
    tensor.bytes = data.subspan(header.offsets[i], size);
    tensor.file = file;
  }
}

bool is_other_container(std::string_view start) {
  return old::has_signature(start) || start.starts_with(old::tgpt_signature);
}

}  // namespace

GgufFile::GgufFile(const std::string& path, FileExtent extent, std::string_view model_type) {
  if (extent == FileExtent::whole) {
    open_parts(gguf_part_paths(path), extent, model_type);
  } else {
    open_part(gguf_part_paths(path).front(), extent, model_type);
  }
}

GgufFile::GgufFile(const std::vector<std::string>& parts, FileExtent extent) {
  open_parts(parts, extent);
}

void GgufFile::open_part(const std::string& path, FileExtent extent, std::string_view model_type) {
  file_ = std::make_shared<MappedFile>(path);
  if (is_other_container(file_->text())) return open_old(model_type);
  Header header = HeaderReader(file_->bytes(), path).read();
  if (extent == FileExtent::whole) locate_tensors(header, file_);
  metadata_ = std::move(header.metadata);
  tensors_ = std::move(header.tensors);
}

void GgufFile::open_old(std::string_view model_type) {
  const auto adopt = [this](const GgufHeader& header, auto& contents) {
    old_header_ = std::make_shared<std::string>(header.bytes());
    metadata_ = HeaderReader(std::as_bytes(std::span(*old_header_)), path()).read().metadata;
    tensors_ = std::move(contents.tensors);
    container_ = std::move(contents.container);
  };
  if (file_->text().starts_with(old::tgpt_signature)) {
    old::TgptContents contents = old::read_tgpt(file_);
    return adopt(contents.header, contents);
  }
  old::Contents contents = old::read_contents(file_, model_type);
  adopt(old::translate_to_gguf(contents), contents);
  old_vocabulary_ = std::make_shared<old::Vocabulary>(std::move(contents.vocabulary));
}

void GgufFile::open_parts(const std::vector<std::string>& parts, FileExtent extent,
                          std::string_view model_type) {
  for (const std::string& part : parts) {
    if (parts.size() > 1 && access(part.c_str(), F_OK) != 0) {
      fail(Fault::file, "{} is missing; put all {} parts of the model in one folder", part,
           parts.size());
    }
  }
  open_part(parts.front(), extent, model_type);

  const GgufValue* stated = find("split.count");
  const int64_t count = stated != nullptr ? stated->integer() : 1;
  if (count > 1 && count != std::ssize(parts)) {
    fail(Fault::file, "{} is one of {} parts, which must be named NAME-00001-of-{:05}.gguf and on",
         path(), count, count);
  }
  for (int64_t number = 1; number < count; ++number) {
    GgufFile part;
    part.open_part(parts[number], extent);
    if (part.at("split.no").integer() != number) {
      fail(Fault::file, "{} is not part {} of its model; download it again", parts[number],
           number + 1);
    }
    tensors_.insert(tensors_.end(), part.tensors_.begin(), part.tensors_.end());
  }
  if (count > 1 && at("split.tensors.count").integer() != std::ssize(tensors_)) {
    fail(Fault::file, "the parts of {} hold {} tensors, not {}; download them again", path(),
         tensors_.size(), at("split.tensors.count").integer());
  }

  std::set<std::string_view> names;
  for (const StoredTensor& tensor : tensors_) {
    if (!names.insert(tensor.name).second) {
      fail(Fault::file, "{} is damaged: the tensor {} appears twice", path(), tensor.name);
    }
  }
}

size_t GgufFile::header_size(std::span<const std::byte> start, const std::string& source) {
  try {
    return HeaderReader(start, source).read().size;
  } catch (const HeaderCutShort&) {
    return 0;
  }
}

const GgufValue* GgufFile::find(std::string_view key) const {
  const auto entry = metadata_.find(key);
  return entry == metadata_.end() ? nullptr : &entry->second;
}

const GgufValue& GgufFile::at(std::string_view key) const {
  const GgufValue* value = find(key);
  if (value == nullptr) fail(Fault::file, "{} lacks {}; convert the model again", path(), key);
  return *value;
}

bool has_gguf_signature(std::string_view start) {
  return start.starts_with("GGUF") || is_other_container(start);
}

std::vector<std::string> gguf_part_paths(const std::string& path) {
  constexpr std::string_view pattern = "-#####-of-#####.gguf";
  const auto matches = [](char wanted, char letter) {
    return wanted == '#' ? letter >= '0' && letter <= '9' : letter == wanted;
  };
  if (path.size() < pattern.size()) return {path};
  const size_t stem = path.size() - pattern.size();
  if (!std::equal(pattern.begin(), pattern.end(), path.begin() + stem, matches)) return {path};

  const int count = std::stoi(path.substr(stem + pattern.find("of-") + 3, 5));
  if (count == 0) return {path};
  std::vector<std::string> paths;
  for (int number = 1; number <= count; ++number) {
    paths.push_back(formatted("{}-{:05}-of-{:05}.gguf", path.substr(0, stem), number, count));
  }
  return paths;
}

}  // namespace sprat
