#include "sprat/io/gguf_value.h"

#include <cstring>
#include <utility>

#include "sprat/base/error.h"

namespace sprat {
namespace {

template <class T>
T element_of(std::span<const std::byte> bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

}  // namespace

size_t gguf_type_size(GgufType type) {
  constexpr size_t sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  return sizes[static_cast<size_t>(type)];
}

GgufValue::GgufValue(std::string where, GgufType element, bool is_array, size_t count,
                     std::span<const std::byte> bytes, size_t length_bytes)
    : where_(std::move(where)),
      element_(element),
      is_array_(is_array),
      count_(count),
      bytes_(bytes),
      length_bytes_(length_bytes) {}

void GgufValue::expect(bool holds, std::string_view expected) const {
  if (!holds) fail(Fault::file, "{} should be {}; convert the model again", where_, expected);
}

bool GgufValue::is_integer() const {
  return !is_text() && element_ != GgufType::f32 && element_ != GgufType::f64;
}

int64_t GgufValue::integer_at(size_t index) const {
  switch (element_) {
    case GgufType::i8: return element_of<int8_t>(bytes_, index);
    case GgufType::u16: return element_of<uint16_t>(bytes_, index);
    case GgufType::i16: return element_of<int16_t>(bytes_, index);
    case GgufType::u32: return element_of<uint32_t>(bytes_, index);
    case GgufType::i32: return element_of<int32_t>(bytes_, index);
    case GgufType::i64: return element_of<int64_t>(bytes_, index);
    case GgufType::u64:
      expect(element_of<int64_t>(bytes_, index) >= 0, "less than 2^63");
      return element_of<int64_t>(bytes_, index);
    default: return element_of<uint8_t>(bytes_, index);
  }
}

double GgufValue::number_at(size_t index) const {
  if (element_ == GgufType::f32) return element_of<float>(bytes_, index);
  if (element_ == GgufType::f64) return element_of<double>(bytes_, index);
  return static_cast<double>(integer_at(index));
}

bool GgufValue::boolean() const {
  expect(!is_array_ && is_integer(), "true or false");
  return integer_at(0) != 0;
}

int64_t GgufValue::integer() const {
  expect(!is_array_ && is_integer(), "a whole number");
  return integer_at(0);
}

double GgufValue::number() const {
  expect(!is_array_ && !is_text(), "a number");
  return number_at(0);
}

std::string_view GgufValue::text() const {
  expect(!is_array_ && is_text(), "a string");
  const auto letters = bytes_.subspan(length_bytes_);
  return {reinterpret_cast<const char*>(letters.data()), letters.size()};
}

std::vector<int64_t> GgufValue::integers() const {
  expect(is_array_ && is_integer(), "an array of whole numbers");
  std::vector<int64_t> values(count_);
  for (size_t i = 0; i < count_; ++i) values[i] = integer_at(i);
  return values;
}

std::vector<double> GgufValue::numbers() const {
  expect(is_array_ && !is_text(), "an array of numbers");
  std::vector<double> values(count_);
  for (size_t i = 0; i < count_; ++i) values[i] = number_at(i);
  return values;
}

std::vector<std::string_view> GgufValue::texts() const {
  expect(is_array_ && is_text(), "an array of strings");
  std::vector<std::string_view> values(count_);
  std::span<const std::byte> rest = bytes_;
  for (std::string_view& value : values) {
    const uint64_t length = length_bytes_ == sizeof(uint32_t) ? element_of<uint32_t>(rest, 0)
                                                              : element_of<uint64_t>(rest, 0);
    value = {reinterpret_cast<const char*>(rest.data()) + length_bytes_, length};
    rest = rest.subspan(length_bytes_ + length);
  }
  return values;
}

}  // namespace sprat
