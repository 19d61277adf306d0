#pragma once

#include "cli/device_arguments.h"
#include "sprat/generate/engine.h"
#include "sprat/models/checkpoint.h"

namespace sprat::cli {

/// The positional argument MODEL.
Option model_option(std::optional<std::string>* target);

Option quant_option(std::optional<std::string>* target, std::string_view by_default);
Option cache_type_option(std::optional<std::string>* target);
Option lora_option(std::optional<std::string>* target);
Option template_option(std::optional<std::string>* target);
Option threads_option(std::optional<int64_t>* target);

/// What --kv named, if it was given.
std::optional<CacheType> chosen_cache_type(const std::optional<std::string>& name);
/// What --lora named, if it was given.
AdapterFolders chosen_adapter(const std::optional<std::string>& folder);
/// Does nothing if no count was given.
void use_threads(std::optional<int64_t> count);
/// Says so if --quant was given for a model that it cannot change.
void note_unused_quant(const Checkpoint& checkpoint, const std::optional<std::string>& quant);

/// Finds or downloads a model, and reads its headers.
Checkpoint open_model(const std::string& name, const std::optional<std::string>& model_type);

/// Options that show notices and progress on standard error, until the last copy is destroyed.
LoadOptions showing_load_progress();

/// Prints a line that says what was loaded and how.
void note_loaded(const Checkpoint& checkpoint, const LoadedDecoder& loaded, double seconds,
                 bool locked = false);

/// The arguments that say which model to run and how, shared by every command that runs one.
class ModelArguments {
 public:
  ModelArguments() = default;
  /// For a second model on the same device and of the same type, with every other default.
  ModelArguments(const std::string& model, const ModelArguments& first)
      : model_(model), model_type_(first.model_type_), device_(first.device_.without_split()) {}

  Option model_option() { return cli::model_option(&model_); }
  Option lora_option() { return cli::lora_option(&lora_); }
  std::vector<Option> engine_options();
  /// For a command that learns in another way which model is meant, and whether one is.
  void set_model(const std::string& model) { model_ = model; }
  const std::optional<std::string>& model_type() const { return model_type_; }
  bool has_quant_or_batch() const { return quant_ || batch_; }

  /// load() does this too.
  void use_thread_count() const { use_threads(threads_); }
  const DeviceArguments& device() const { return device_; }

  /// open_model(), and a check of the other arguments against it.
  Checkpoint open() const;
  /// Loads the weights, and prints a line that says what was loaded and how. A GPU keeps room for
  /// an Engine with these options.
  Decoder load(const Checkpoint& checkpoint, const EngineOptions& engine) const {
    return load(checkpoint, engine, chosen_adapter(lora_));
  }
  Decoder load(const Checkpoint& checkpoint, const EngineOptions& engine,
               const AdapterFolders& adapters) const;
  EngineOptions engine() const;

 private:
  std::optional<std::string> model_;
  std::optional<std::string> model_type_;
  std::optional<std::string> lora_;
  DeviceArguments device_;
  std::optional<std::string> quant_;
  std::optional<std::string> cache_type_;
  std::optional<int64_t> threads_;
  std::optional<int64_t> batch_;
  std::optional<int64_t> context_;
  bool mapped_ = false;
  bool locked_ = false;
};

/// Such as "135M".
std::string parameter_count(int64_t parameters);

/// The formats of the matrices, largest share first, such as "q4_0 and q8_0".
std::string format_names(const std::map<std::string_view, int64_t>& bytes_by_format);

}  // namespace sprat::cli
