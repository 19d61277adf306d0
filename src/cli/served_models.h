#pragma once

#include "cli/speculation_arguments.h"
#include "sprat/server/served_models.h"

namespace sprat::cli {

/// The arguments that say which models a server has, and how it runs them.
class ServedModelArguments {
 public:
  Option model_option();
  std::vector<Option> options();
  const DeviceArguments& device() const { return model_.device(); }

  /// Finds every model before it loads any, and prints a line for each.
  std::vector<server::ServedModel> load() const;

 private:
  struct NamedAdapter {
    std::string id;
    std::string folder;
  };

  std::vector<NamedAdapter> named_adapters() const;
  /// The first decoder takes the draft model and the adapters.
  std::shared_ptr<TextModel> load_decoder(const Checkpoint& checkpoint, bool is_first) const;
  void load_encoder(const Checkpoint& checkpoint, server::ServedModel& served) const;
  void load_dense(const std::string& path, server::ServedModel& served) const;

  std::vector<std::string> names_;
  std::vector<std::string> loras_;
  ModelArguments model_;
  SpeculationArguments speculation_;
  std::optional<std::string> template_;
  std::optional<int64_t> parallel_;
  std::optional<int64_t> cached_contexts_;
  std::optional<int64_t> cached_prompts_;
};

}  // namespace sprat::cli
