#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sprat/base/fault.h"

namespace sprat {

/// A value in a parsed document that knows where it is, so that a wrong type is reported as
/// "config.json: rope_scaling.factor should be a number, not "8"". It also keeps nlohmann's
/// header, which is slow to compile, out of most files.
class Json {
 public:
  /// Null.
  Json() = default;

  /// Parses JSON as Python writes it: NaN and Infinity are numbers. `source` names it in errors.
  static Json parse(std::string_view text, const std::string& source);
  static Json read(const std::string& path);
  /// Null if there is no such file.
  static Json read_if_present(const std::string& path);

  /// A member of an object. One that is absent is null, and so is any member of null.
  Json operator[](std::string_view key) const;

  /// Whether an object has the member, even as null.
  bool contains(std::string_view key) const { return (*this)[key].value_ != nullptr; }

  /// Whether the value is anything but null.
  bool present() const;
  bool is_boolean() const;
  bool is_number() const;
  bool is_text() const;
  bool is_array() const;
  bool is_object() const;

  bool boolean() const;
  /// Accepts a float with no fraction, such as 2048.0.
  int64_t integer() const;
  double number() const;
  const std::string& text() const;

  bool boolean_or(bool fallback) const { return present() ? boolean() : fallback; }
  int64_t integer_or(int64_t fallback) const { return present() ? integer() : fallback; }
  double number_or(double fallback) const { return present() ? number() : fallback; }
  std::string text_or(const std::string& fallback) const { return present() ? text() : fallback; }

  /// The elements of an array. Null has none.
  std::vector<Json> items() const;
  /// The members of an object, sorted by key. Null has none.
  std::vector<std::pair<std::string, Json>> members() const;

  /// The value as compact JSON.
  std::string dump() const;
  /// The document and the path within it, such as "config.json: rope_scaling.factor".
  std::string where() const;
  /// Throws "WHERE should be EXPECTED, not VALUE".
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  struct Document;
  Json child(const nlohmann::json* value, std::string path) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_ = nullptr;
  std::string path_;
};

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_quote(std::string_view text);

/// Throws "SOURCE is not valid JSON: REASON" for an error of nlohmann's parser.
[[noreturn]] void fail_for_json(Fault fault, std::string_view source, const std::exception& error);

}  // namespace sprat
