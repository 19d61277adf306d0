#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// The types of GGUF metadata, numbered as in the file.
enum class GgufType : uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  boolean,
  text,
  array,
  u64,
  i64,
  f64
};

/// The size of a value of a fixed-size type; 0 for text and arrays.
size_t gguf_type_size(GgufType type);

/// One metadata value, read from the mapped file on demand. Asking for a type that it does not
/// have throws an error that names the file and the key.
class GgufValue {
 public:
  /// `bytes` holds `count` elements, and has been checked to. A string follows its length, which
  /// has `length_bytes`.
  GgufValue(std::string where, GgufType element, bool is_array, size_t count,
            std::span<const std::byte> bytes, size_t length_bytes);

  GgufType element() const { return element_; }
  /// The elements, as the file has them.
  std::span<const std::byte> bytes() const { return bytes_; }

  bool is_array() const { return is_array_; }
  bool is_text() const { return element_ == GgufType::text; }
  bool is_boolean() const { return element_ == GgufType::boolean; }
  /// The number of elements; 1 unless it is an array.
  size_t size() const { return count_; }
  /// The file and the key, such as "model.gguf: llama.block_count".
  const std::string& where() const { return where_; }

  bool boolean() const;
  int64_t integer() const;
  double number() const;
  /// Points into the file, and need not be UTF-8.
  std::string_view text() const;

  std::vector<int64_t> integers() const;
  std::vector<double> numbers() const;
  std::vector<std::string_view> texts() const;

 private:
  void expect(bool holds, std::string_view expected) const;
  bool is_integer() const;
  int64_t integer_at(size_t index) const;
  double number_at(size_t index) const;

  std::string where_;
  GgufType element_;
  bool is_array_;
  size_t count_;
  std::span<const std::byte> bytes_;
  size_t length_bytes_;
};

}  // namespace sprat
