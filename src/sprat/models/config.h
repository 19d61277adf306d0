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

/// For a setting that null and 0 both turn off, and so give 0.
float number_or_off(const Json& value);
int64_t size_or_off(const Json& value, int64_t most = 1 << 24);

/// Throws, for a setting that would change the result in a way that sprat does not implement.
[[noreturn]] void refuse(const Json& value, std::string_view supported);

/// Refuses a number or a flag that is present and is not `expected`.
void require(const Json& value, double expected);
void require_text(const Json& value, const std::string& expected);

/// The settings of the text decoder: a multimodal model's `text_config`, or else the whole file.
class Config {
 public:
  /// `name` is the model's path or Hub id, if that is known.
  explicit Config(Json json, std::string name = {});
  /// Reads config.json, and any settings that a quantiser left beside it. Errors give their paths,
  /// unless `name` is a Hub id, which says more than a place in the cache.
  static Config of_folder(const std::string& folder, const std::string& name);

  /// Adds a JSON object of what keys mean when they are absent. Earlier defaults still win.
  Config with_defaults(std::string_view json) const;

  /// A null counts as absent.
  Json operator[](std::string_view key) const;
  /// For a key whose null means "none", and not the default.
  Json nullable(std::string_view key) const;
  /// A key at the top of the file.
  Json outer(std::string_view key) const { return outer_[key]; }
  /// For a key that may hold an array with a value for each layer.
  Json of_layer(std::string_view key, int64_t layer) const;
  /// Every object that says how the weights were quantised. Those in config.json come first.
  std::vector<Json> quantisation() const;
  /// Those of them that are files of their own.
  const std::vector<Json>& quantiser_files() const { return quantiser_files_; }
  /// What messages call the model: its name, or else the file's.
  std::string source() const { return name_.empty() ? outer_.where() : name_; }

  int64_t size(std::string_view key) const { return positive_size((*this)[key]); }
  int64_t size_or(std::string_view key, int64_t fallback) const;
  float epsilon_or(std::string_view key, float fallback) const;
  Activation activation_or(std::string_view key, Activation fallback) const;

 private:
  std::string name_;
  Json outer_;
  /// The settings, and then their defaults.
  std::vector<Json> tiers_;
  std::vector<Json> quantiser_files_;
};

}  // namespace sprat
