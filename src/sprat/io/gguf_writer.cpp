#include "sprat/io/gguf_writer.h"

namespace sprat {
namespace {

template <class... Values>
std::string raw_bytes(Values... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

std::string counted_text(std::string_view text) {
  return raw_bytes(uint64_t{text.size()}).append(text);
}

template <class Value>
std::string raw_array(GgufType type, const std::vector<Value>& values) {
  return raw_bytes(GgufType::array, type, uint64_t{values.size()})
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
}

// Strings are written afresh, since version 1 gives them shorter lengths.
std::string raw_value(const GgufValue& value) {
  std::string bytes = value.is_array()
                          ? raw_bytes(GgufType::array, value.element(), uint64_t{value.size()})
                          : raw_bytes(value.element());
  if (!value.is_text()) {
    return bytes.append(reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size());
  }
  for (const std::string_view text : value.is_array() ? value.texts() : std::vector{value.text()}) {
    bytes += counted_text(text);
  }
  return bytes;
}

}  // namespace

void GgufHeader::set_flag(const std::string& key, bool value) {
  values_[key] = raw_bytes(GgufType::boolean, value);
}

void GgufHeader::set_count(const std::string& key, int64_t value) {
  values_[key] = raw_bytes(GgufType::u32, static_cast<uint32_t>(value));
}

void GgufHeader::set_integer(const std::string& key, int32_t value) {
  values_[key] = raw_bytes(GgufType::i32, value);
}

void GgufHeader::set_number(const std::string& key, double value) {
  values_[key] = raw_bytes(GgufType::f32, static_cast<float>(value));
}

void GgufHeader::set_text(const std::string& key, std::string_view value) {
  values_[key] = raw_bytes(GgufType::text) + counted_text(value);
}

void GgufHeader::set_flags(const std::string& key, const std::vector<uint8_t>& values) {
  values_[key] = raw_array(GgufType::boolean, values);
}

void GgufHeader::set_integers(const std::string& key, const std::vector<int32_t>& values) {
  values_[key] = raw_array(GgufType::i32, values);
}

void GgufHeader::set_numbers(const std::string& key, const std::vector<float>& values) {
  values_[key] = raw_array(GgufType::f32, values);
}

void GgufHeader::set_texts(const std::string& key, const std::vector<std::string>& values) {
  std::string& bytes = values_[key] =
      raw_bytes(GgufType::array, GgufType::text, uint64_t{values.size()});
  for (const std::string& value : values) bytes += counted_text(value);
}

void GgufHeader::copy_metadata(const GgufFile& file) {
  for (const auto& [key, value] : file.metadata()) values_[key] = raw_value(value);
  erase_keys_under("split.");
  values_.erase("general.alignment");
}

void GgufHeader::erase_keys_under(std::string_view prefix) {
  std::erase_if(values_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

void GgufHeader::add_tensor(std::string_view name, const std::vector<int64_t>& shape,
                            const Format& format) {
  tensors_ += counted_text(name) + raw_bytes(static_cast<uint32_t>(shape.size()));
  int64_t count = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    tensors_ += raw_bytes(shape[i]);
    count *= shape[i];
  }
  tensors_ += raw_bytes(format.gguf_type, data_size_);
  ++tensor_count_;
  data_size_ += format.bytes(count);
  data_size_ += padding(data_size_).size();
}

std::string GgufHeader::bytes() const {
  std::string bytes = "GGUF" + raw_bytes(uint32_t{3}, tensor_count_, uint64_t{values_.size()});
  for (const auto& [key, value] : values_) bytes.append(counted_text(key)).append(value);
  bytes += tensors_;
  return bytes + padding(bytes.size());
}

std::string GgufHeader::padding(uint64_t size) {
  constexpr uint64_t alignment = 32;
  std::string zeros(-size % alignment, '\0');
  return zeros;
}

}  // namespace sprat
