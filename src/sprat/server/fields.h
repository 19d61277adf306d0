// Reads a request's JSON. Whatever does not fit is a 400 that names the field.
#pragma once

#include <optional>
#include <set>

#include "sprat/server/refusal.h"
#include "sprat/text/ordered_json.h"

namespace sprat::server {

using Body = OrderedJson;

Body parse_body(std::string_view text);

/// A value that knows its path. Null and absent are the same. The Body must outlive it.
class Field {
 public:
  /// The whole request, which must be an object.
  explicit Field(const Body& request);

  Field operator[](const std::string& key) const;
  const Body& value() const { return *value_; }
  const std::string& path() const { return path_; }
  bool present() const { return !value_->is_null(); }
  bool is(std::string_view text) const { return value_->is_string() && this->text() == text; }

  /// Each throws unless it is present and fits.
  const std::string& text() const;
  const Body& object() const;
  int64_t integer(int64_t least, int64_t most) const;
  double number(double least, double most) const;
  const std::string& one_of(std::initializer_list<std::string_view> names) const;

  /// Each takes an absent value too.
  std::string text_or(std::string_view fallback) const;
  bool boolean_or(bool fallback) const;
  std::optional<int64_t> optional_integer(int64_t least, int64_t most) const;
  std::vector<Field> items(size_t most = SIZE_MAX) const;
  std::vector<std::string> texts(size_t most) const;  ///< of a string, or an array of them

  /// Throws "PATH should be EXPECTED".
  [[noreturn]] void reject(std::string_view expected) const;
  /// Throws "PATH REASON".
  [[noreturn]] void refuse(std::string_view reason) const;
  /// For what is not supported: throws unless it is absent, or has the value that changes nothing.
  void expect_only(const Body& harmless = nullptr, std::string_view advice = {}) const;

  /// For the request: marks fields as read that cannot change the result.
  void ignore(std::initializer_list<const char*> keys) const;
  /// Throws if it has a field that nothing has read.
  void expect_all_read() const;

 private:
  Field(const Body* value, std::string path) : value_(value), path_(std::move(path)) {}

  const Body* value_;
  std::string path_;
  std::shared_ptr<std::set<std::string>> read_;  ///< only for the request
};

}  // namespace sprat::server
