#include "sprat/models/config.h"

#include <cmath>

#include "sprat/base/error.h"

namespace sprat {

Json first_present(std::initializer_list<Json> values) {
  for (const Json& value : values) {
    if (value.present()) return value;
  }
  return *values.begin();
}

double positive_number(const Json& value) {
  if (!std::isfinite(value.number()) || value.number() <= 0) value.reject("above zero and finite");
  return value.number();
}

int64_t positive_size(const Json& value, int64_t most) {
  if (value.integer() < 1 || value.integer() > most) value.reject(formatted("from 1 to {}", most));
  return value.integer();
}

void refuse(const Json& value, std::string_view supported) {
  fail(Fault::unsupported, "{} is {}, and sprat supports only {}; choose another model",
       value.where(), value.dump(), supported);
}

void require(const Json& value, double expected) {
  if (value.is_boolean()) {
    if (value.boolean() != (expected != 0)) refuse(value, expected != 0 ? "true" : "false");
  } else if (value.number_or(expected) != expected) {
    refuse(value, formatted("{}", expected));
  }
}

int64_t Config::size_or(std::string_view key, int64_t fallback) const {
  return json_[key].present() ? size(key) : fallback;
}

float Config::epsilon_or(std::string_view key, float fallback) const {
  const double epsilon = json_[key].number_or(fallback);
  if (!(epsilon >= 0 && epsilon <= 1)) json_[key].reject("from 0 to 1");
  return static_cast<float>(epsilon);
}

Activation Config::activation_or(std::string_view key, Activation fallback) const {
  if (!json_[key].present()) return fallback;
  const std::string name = json_[key].text();
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") {
    return Activation::gelu_tanh;
  }
  refuse(json_[key], "silu and gelu_new");
}

}  // namespace sprat
