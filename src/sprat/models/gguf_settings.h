// Translates GGUF's metadata into Hugging Face's settings, so that a family is described only once.
#pragma once

#include <map>

#include "sprat/io/gguf_writer.h"
#include "sprat/models/config.h"

namespace sprat {

struct Family;

/// The metadata as config.json would give it. Throws on a key of the architecture that it does
/// not know, since that might change the result. `name` is as for Config.
Config gguf_config(const GgufFile& file, const std::string& name);

/// The metadata as generation_config.json would give it, and the inverse.
Json gguf_generation_config(const GgufFile& file);
void export_generation_config(const Json& config, GgufHeader& header);

/// A translation in progress, which a family may complete. What is read has GGUF's names, without
/// the architecture's prefix; what is set has Hugging Face's.
class GgufSettings {
 public:
  GgufSettings(const GgufFile& file, const std::string& name);

  bool has(const std::string& key) const { return find(key) != nullptr; }
  double number(const std::string& key, double fallback = 0) const;
  double required(const std::string& key) const { return file_.at(prefix_ + key).number(); }
  int64_t count_tensors(std::string_view ending) const;

  void set_flag(std::string_view key, bool value);
  void set_number(std::string_view key, double value);
  void set_text(std::string_view key, std::string_view value);
  /// A setting of the full layers' RoPE, as JSON.
  void set_rope(std::string_view key, std::string json) { rope_[key] = std::move(json); }
  void slide_all_but_every(int64_t period);

  Config config() const;

 private:
  using Members = std::map<std::string_view, std::string>;

  const GgufValue* find(const std::string& key) const { return file_.find(prefix_ + key); }
  const StoredTensor* tensor(std::string_view name) const;
  int64_t layer_count() const;
  void translate_keys(const Family& family);
  void translate_layer_kinds();
  void translate_rope();
  void add_implied_settings();
  void set_layer_types(const std::vector<int64_t>& marks, std::string_view marked);

  const GgufFile& file_;
  std::string name_;
  std::string prefix_;
  Members members_;
  Members rope_;
  Members sliding_rope_;
};

}  // namespace sprat
