#include <csignal>

#include "cli/answer.h"
#include "cli/generation_arguments.h"
#include "cli/model_arguments.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/utf8.h"

namespace sprat::cli {
namespace {

class RunCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "run",
        .summary = "Continue a prompt",
        .options = {model_.model_option(),
                    {"PROMPT", &prompt_, "The prompt; without one, standard input is read"},
                    {"--raw", &raw_, "Continue the prompt as it is"},
                    {"--json", &json_, "Print tokens, log-probabilities and text as JSON"}},
        .examples = {"sprat run smollm2 'Once upon a time' --raw -n 100"},
    };
    for (Option& option : generation_.options()) usage.options.push_back(std::move(option));
    for (Option& option : model_.engine_options()) usage.options.push_back(std::move(option));
    return usage;
  }

  void run() override {
    const Checkpoint checkpoint = model_.open();
    const Tokenizer tokenizer = checkpoint.tokenizer();
    const std::string text = prompt_ ? *prompt_ : read_input();
    const std::vector<Token> prompt = tokenizer.encode(utf8_text(text, "the prompt"));
    GenerationOptions options = generation_.resolve(checkpoint, tokenizer);
    options.logprobs = json_;
    if (!json_) options.on_text = print;
    const Decoder decoder = model_.load(checkpoint);
    Engine engine(decoder, model_.engine());
    Sequence sequence(engine);
    const Answer answer = generate_answer(sequence, prompt, options);
    print(json_ ? answer_json(prompt, answer.completion) : "\n");
    note(speed_line(answer));
  }

 private:
  ModelArguments model_;
  GenerationArguments generation_;
  std::optional<std::string> prompt_;
  bool raw_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace sprat::cli
