#include "cli/locate.h"

#include <memory>
#include <optional>

#include "cli/progress.h"
#include "cli/terminal.h"
#include "sprat/io/hub/settings.h"
#include "sprat/models/checkpoint.h"

namespace sprat::cli {

Option model_type_option(std::optional<std::string>* target) {
  return {.names = "--model-type",
          .target = target,
          .help = "The family of a file from before GGUF, such as gpt2, if the file does not say",
          .value_name = "TYPE"};
}

LocateOptions showing_progress(Needs needs) {
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  LocateOptions options = {.needs = needs};
  options.notice = [bar](const std::string& line) {
    if (*bar) (*bar)->erase();
    note(line);
  };
  if (hub::is_switched_on("HF_HUB_DISABLE_PROGRESS_BARS")) return options;
  options.progress = [bar](const std::string& name, uint64_t done, uint64_t total) {
    if (!*bar) bar->emplace("downloading " + name, done, total);
    (*bar)->update(done);
  };
  return options;
}

ModelLocation locate_model(const std::string& name, Needs needs,
                           const std::optional<std::string>& model_type) {
  LocateOptions options = showing_progress(needs);
  options.model_type = model_type.value_or("");
  return sprat::locate_model(name, options);
}

ModelLocation locate_runnable(const std::string& name,
                              const std::optional<std::string>& model_type) {
  LocateOptions options = showing_progress(Needs::weights);
  options.model_type = model_type.value_or("");
  options.check_config = check_config;
  options.check_gguf = check_gguf;
  return sprat::locate_model(name, options);
}

}  // namespace sprat::cli
