#include "sprat/models/config.h"

#include <unistd.h>

#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/io/hub/selection.h"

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

float number_or_off(const Json& value) {
  return value.number_or(0) == 0 ? 0 : static_cast<float>(positive_number(value));
}

int64_t size_or_off(const Json& value, int64_t most) {
  return value.integer_or(0) == 0 ? 0 : positive_size(value, most);
}

void refuse(const Json& value, std::string_view supported) {
  fail(Fault::unsupported, "{} is {}, and sprat supports only {}; choose another model",
       value.where(), value.dump(), supported);
}

void require_text(const Json& value, const std::string& expected) {
  if (value.text_or(expected) != expected) refuse(value, expected);
}

void require(const Json& value, double expected) {
  if (value.is_boolean()) {
    if (value.boolean() != (expected != 0)) refuse(value, expected != 0 ? "true" : "false");
  } else if (value.number_or(expected) != expected) {
    refuse(value, formatted("{}", expected));
  }
}

Config::Config(Json json, std::string name)
    : name_(std::move(name)),
      outer_(std::move(json)),
      tiers_{outer_["text_config"].present() ? outer_["text_config"] : outer_} {}

Config Config::of_folder(const std::string& folder, const std::string& name) {
  const bool is_local = name.empty() || access(name.c_str(), F_OK) == 0;
  const auto path_of = [&](std::string_view file) { return formatted("{}/{}", folder, file); };
  const auto read = [&](std::string_view file) {
    const std::string path = path_of(file);
    return Json::parse(read_file(path), is_local ? path : formatted("{}'s {}", name, file));
  };
  Config config(read(hub::config_file), name);
  for (const std::string_view settings : hub::quantiser_files) {
    if (access(path_of(settings).c_str(), F_OK) != 0) continue;
    if (const Json file = read(settings); file.present()) config.quantiser_files_.push_back(file);
  }
  return config;
}

std::vector<Json> Config::quantisation() const {
  std::vector<Json> all = {outer("quantization_config"), (*this)["quantization_config"]};
  all.insert(all.end(), quantiser_files_.begin(), quantiser_files_.end());
  return all;
}

Config Config::with_defaults(std::string_view json) const {
  Config config = *this;
  config.tiers_.push_back(Json::parse(json, outer_.where() + ", by default"));
  return config;
}

Json Config::operator[](std::string_view key) const {
  for (const Json& tier : tiers_) {
    if (tier[key].present()) return tier[key];
  }
  return tiers_.front()[key];
}

Json Config::nullable(std::string_view key) const {
  return tiers_.front().contains(key) ? tiers_.front()[key] : (*this)[key];
}

Json Config::of_layer(std::string_view key, int64_t layer) const {
  Json value = (*this)[key];
  if (!value.is_array()) return value;
  const std::vector<Json> items = value.items();
  if (layer >= std::ssize(items)) value.reject("an array with a value for each layer");
  return items[layer];
}

int64_t Config::size_or(std::string_view key, int64_t fallback) const {
  return (*this)[key].present() ? size(key) : fallback;
}

float Config::epsilon_or(std::string_view key, float fallback) const {
  const double epsilon = (*this)[key].number_or(fallback);
  if (!(epsilon >= 0 && epsilon <= 1)) (*this)[key].reject("from 0 to 1");
  return static_cast<float>(epsilon);
}

Activation Config::activation_or(std::string_view key, Activation fallback) const {
  const Json value = (*this)[key];
  if (!value.present()) return fallback;
  const std::string& name = value.text();
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") {
    return Activation::gelu_tanh;
  }
  if (name == "gelu") return Activation::gelu;
  refuse(value, "silu, gelu and gelu_new");
}

}  // namespace sprat
