#include <csignal>

#include "cli/algorithm_arguments.h"
#include "cli/chat.h"
#include "cli/generation_arguments.h"
#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/speculation_arguments.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"
#include "sprat/text/grammar/grammar.h"

namespace sprat::cli {
namespace {

// A file's kind of line ending, and its final one, are not part of what its author is saying.
std::string as_message(std::string_view text) {
  std::string message;
  for (const char letter : text) {
    if (letter == '\n' && message.ends_with('\r')) message.pop_back();
    message += letter;
  }
  while (message.ends_with('\n')) message.pop_back();
  return message;
}

void note_shorter_context(const Decoder& decoder, int64_t context) {
  if (context == decoder.spec().context) return;
  const std::string share =
      formatted("{} of the model's {} tokens", context, decoder.spec().context);
  note(decoder.placement().of_output().is_host()
           ? "Free memory limits the context to " + share
           : formatted("The context is {}; --context sets another", share));
}

class RunCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "run",
        .summary = "Chat with a model, or answer one prompt",
        .options = {model_.model_option(),
                    {.names = "PROMPT",
                     .target = &prompt_,
                     .help = "Without one, standard input is read, or a chat begins",
                     .is_free_text = true},
                    {"--system", &system_, "A system message for the chat template", "TEXT"},
                    template_option(&template_),
                    model_.lora_option(),
                    {"--raw", &raw_, "Continue the prompt as it is, with no chat template"},
                    {"--schema", &schema_, "Write only JSON that fits this JSON Schema", "FILE"},
                    {"--json", &json_,
                     "Print the tokens, their log-probabilities and the text as JSON"}},
        .examples = {"sprat run smollm2", "sprat run smollm2 'Why is the sea salty?'",
                     "sprat run smollm2:360m --system 'Summarise this.' < notes.txt",
                     "sprat run model.gguf 'Once upon a time' --raw -n 100 --seed 1"},
    };
    add_options(usage.options, generation_.options());
    add_options(usage.options, speculation_.options());
    add_options(usage.options, model_.engine_options());
    add_options(usage.options, algorithms_.options());
    return usage;
  }

  void run() override {
    const bool interactive = !prompt_ && is_terminal(Stream::input);
    if (raw_ && (system_ || template_)) {
      throw UsageError("--raw uses no chat template, so it cannot go with --system or --template");
    }
    if (interactive && json_) throw UsageError("--json needs a prompt, given or piped");

    algorithms_.apply(model_.device());
    const std::optional<std::string> schema = read_schema();
    const Checkpoint checkpoint = model_.open();
    Conversation conversation = start_conversation(checkpoint);
    if (schema) conversation.set_schema(*schema);
    std::optional<Conversation::Prompt> prompt;
    if (!interactive) {
      // Checked before the weights are loaded, which can take a while.
      prompt = conversation.prompt_for(read_message(conversation.has_template()));
      const DecoderSpec spec = describe_decoder(checkpoint.config());
      check_prompt_fits(std::ssize(prompt->tokens), model_.engine().context.value_or(spec.context),
                        spec.slides_context);
    }

    const Decoder decoder = model_.load(checkpoint, model_.engine());
    Engine engine(decoder, model_.engine());
    if (!model_.engine().context) note_shorter_context(decoder, engine.context());
    if (auto own = speculation_.own_drafter(decoder, engine.context(), model_.engine())) {
      conversation.set_drafter(std::move(own));
    }
    Sequence sequence(engine);
    if (!interactive) return answer_once(conversation, sequence, *prompt);
    chat(conversation, sequence);
    algorithms_.explain("The chat");
  }

 private:
  std::optional<std::string> read_schema() const {
    if (!schema_) return std::nullopt;
    std::string schema(utf8_text(read_file(*schema_), *schema_));
    Grammar::of_schema(schema, *schema_);  // refuses it by its name, and before anything is loaded
    return schema;
  }

  Conversation start_conversation(const Checkpoint& checkpoint) const {
    const Tokenizer tokenizer = checkpoint.tokenizer();
    for (const std::string& warning : tokenizer.warnings()) note(warning);
    // A few words of roles would push the prompt out of a TGPT model's window.
    const bool is_raw =
        raw_ || (!system_ && !template_ && describe_decoder(checkpoint.config()).slides_context);
    auto chat_template = is_raw ? std::nullopt : checkpoint.chat_template(template_);
    if (system_ && !chat_template) {
      fail(Fault::argument,
           "{} has no chat template for --system to go in; give one with --template",
           checkpoint.location().name);
    }
    GenerationOptions options = generation_.resolve(checkpoint, tokenizer);
    options.logprobs = json_;
    options.drafter = speculation_.draft_model(tokenizer, model_);
    std::optional<std::string> system;
    if (system_) system = as_message(utf8_text(*system_, "--system"));
    return {tokenizer, std::move(chat_template), system, std::move(options)};
  }

  std::string read_message(bool for_template) const {
    const std::string bytes = prompt_ ? *prompt_ : read_input();
    const std::string_view text = utf8_text(bytes, "the prompt");
    if (!for_template) return std::string(text);
    std::string message = as_message(text);
    if (message.empty()) fail(Fault::argument, "the prompt is empty; give one, or pipe one in");
    return message;
  }

  void answer_once(Conversation& conversation, Sequence& sequence,
                   const Conversation::Prompt& prompt) {
    // Waiting for it would hang under any program that leaves a pipe open to its children.
    if (prompt_ && input_may_have_text()) {
      note("Standard input is not read when PROMPT is given; to use both, pass one as --system");
    }
    if (!json_ && !conversation.has_template() && is_terminal(Stream::output) &&
        is_terminal(Stream::error)) {
      print_status(styled(printable(prompt.text, "\n\r\t"), Style::bold, Stream::error));
    }
    const Answer answer = conversation.reply(sequence, prompt, !json_);
    if (json_) print(answer_json(prompt.tokens, answer.completion));
    note(speed_line(answer));
    algorithms_.explain("The prompt and the answer");
    // A shell stops its script only if the program died of the signal.
    if (answer.completion.finish_reason == FinishReason::cancelled) std::raise(SIGINT);
  }

  ModelArguments model_;
  AlgorithmArguments algorithms_;
  GenerationArguments generation_;
  SpeculationArguments speculation_;
  std::optional<std::string> prompt_;
  std::optional<std::string> system_;
  std::optional<std::string> template_;
  std::optional<std::string> schema_;
  bool raw_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace sprat::cli
