// A model's settings under their Hugging Face names, whichever container they came from.
#pragma once

#include <initializer_list>

#include "sprat/base/json.h"
#include "sprat/ops/activation.h"

namespace sprat {

/// The first of the values that is not null, or else the first.
Json first_present(std::initializer_list<Json> values);

/// Each throws unless the value is finite and above zero.
double positive_number(const Json& value);
int64_t positive_size(const Json& value, int64_t most = 1 << 24);

/// Throws, for a setting that would change the result in a way that sprat does not implement.
[[noreturn]] void refuse(const Json& value, std::string_view supported);

/// Refuses a number or a flag that is present and is not `expected`.
void require(const Json& value, double expected);

class Config {
 public:
  explicit Config(Json json) : json_(std::move(json)) {}

  Json operator[](std::string_view key) const { return json_[key]; }
  /// The file's name, for messages.
  std::string source() const { return json_.where(); }

  int64_t size(std::string_view key) const { return positive_size(json_[key]); }
  int64_t size_or(std::string_view key, int64_t fallback) const;
  float epsilon_or(std::string_view key, float fallback) const;
  Activation activation_or(std::string_view key, Activation fallback) const;

 private:
  Json json_;
};

}  // namespace sprat
