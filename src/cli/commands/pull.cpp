#include "cli/command.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "sprat/io/hub/fetch.h"

namespace sprat::cli {
namespace {

class Pull : public Command {
 public:
  Usage usage() override {
    return {
        .name = "pull",
        .summary = "Download or update a model, and print its path",
        .options = {{.names = "MODEL",
                     .target = &model_,
                     .help = "An alias, or org/name[@REVISION][:FILE-OR-QUANT] on the Hub",
                     .required = true}},
        .examples = {"sprat pull smollm2:360m", "sprat pull openai-community/gpt2",
                     "sprat pull bartowski/SmolLM2-135M-Instruct-GGUF:Q8_0"},
    };
  }

  void run() override {
    LocateOptions options = showing_progress(Needs::weights);
    options.refresh = true;
    const std::string path = hub::fetch_model(hub::parse_model_name(*model_), options).path;
    print((is_terminal(Stream::output) ? printable(path) : path) + "\n");
  }

 private:
  std::optional<std::string> model_;
};

}  // namespace

std::unique_ptr<Command> make_pull_command() { return std::make_unique<Pull>(); }

}  // namespace sprat::cli
