#include "cli/command.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"
#include "sprat/io/hub/inventory.h"

namespace sprat::cli {
namespace {

class Remove : public Command {
 public:
  Usage usage() override {
    return {
        .name = "rm",
        .summary = "Delete downloaded models",
        .options = {{.names = "MODEL",
                     .target = &models_,
                     .help = "A whole repository, or just its @REVISION or :FILE-OR-QUANT",
                     .required = true}},
        .examples = {"sprat rm smollm2:360m", "sprat rm bartowski/SmolLM2-135M-Instruct-GGUF:Q8_0"},
    };
  }

  void run() override {
    std::vector<hub::ModelName> names;
    names.reserve(models_.size());
    for (const std::string& model : models_) names.push_back(hub::parse_model_name(model));
    for (const hub::ModelName& name : names) {
      const uint64_t freed = hub::remove_from_cache(name);
      note(formatted("deleted {}, which freed {}", name.text(), human_bytes(freed)));
    }
  }

 private:
  std::vector<std::string> models_;
};

}  // namespace

std::unique_ptr<Command> make_rm_command() { return std::make_unique<Remove>(); }

}  // namespace sprat::cli
