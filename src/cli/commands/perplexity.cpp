#include "cli/locate.h"
#include "cli/model_arguments.h"
#include "cli/scoring.h"
#include "cli/terminal.h"

namespace sprat::cli {
namespace {

class PerplexityCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "perplexity",
        .summary = "Measure how well a model predicts a text, or how far it is from another",
        .options = {model_option(&model_),
                    {.names = "TEXT", .target = &text_, .help = "A text file", .required = true},
                    {"--context", &context_, "Tokens in each chunk (default: 512)", "N", 3},
                    {"--chunks", &chunks_, "The most chunks to score (default: all)", "N", 1},
                    {"--against", &against_, "A model to compare with, usually the float one",
                     "MODEL"},
                    lora_option(&lora_),
                    model_type_option(&model_type_),
                    quant_option(&quant_, "none"),
                    cache_type_option(&cache_type_),
                    threads_option(&threads_),
                    {"--json", &json_, "Print the result as JSON"}},
        .examples = {"sprat perplexity smollm2 wiki.txt --chunks 32",
                     "sprat perplexity small.gguf wiki.txt --against smollm2 --json"},
    };
    add_options(usage.options, device_.options());
    return usage;
  }

  void run() override {
    use_threads(threads_);
    device_.open();  // a missing device should not wait for a download
    const Checkpoint checkpoint = open_model(*model_, model_type_);
    note_unused_quant(checkpoint, quant_);
    const ScoredText text(*text_, checkpoint, context_, chunks_);
    std::optional<Checkpoint> reference;
    if (against_) reference = open_model(*against_, model_type_);
    const TextScore score =
        text.score(device_, {checkpoint, lora_},
                   reference ? std::optional(ScoredModel{*reference}) : std::nullopt,
                   find_mix(quant_.value_or("none")), chosen_cache_type(cache_type_));
    print(json_ ? text.describe_as_json(score) : text.describe(score));
  }

 private:
  DeviceArguments device_;
  std::optional<std::string> model_;
  std::optional<std::string> model_type_;
  std::optional<std::string> text_;
  std::optional<std::string> against_;
  std::optional<std::string> lora_;
  std::optional<std::string> quant_;
  std::optional<std::string> cache_type_;
  std::optional<int64_t> threads_;
  std::optional<int64_t> context_;
  std::optional<int64_t> chunks_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_perplexity_command() { return std::make_unique<PerplexityCommand>(); }

}  // namespace sprat::cli
