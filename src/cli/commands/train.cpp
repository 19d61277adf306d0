#include <algorithm>

#include "cli/device_arguments.h"
#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "cli/training.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/train/gpt/folder.h"
#include "sprat/train/gpt/pretraining.h"

namespace sprat::cli {
namespace {

struct GptPreset {
  std::string_view name;
  train::GptShape shape;
  int64_t batch;
  int64_t steps;
};

constexpr GptPreset gpt_presets[] = {
    {"tiny", {.layers = 4, .heads = 4, .width = 128, .context = 64}, 12, 2000},
    {"small", {.layers = 6, .heads = 6, .width = 192, .context = 128, .dropout = 0.1}, 16, 4000},
    {"medium", {.layers = 6, .heads = 6, .width = 384, .context = 256, .dropout = 0.2}, 16, 5000}};

constexpr int64_t usual_bpe_tokens = 1024;
constexpr double rate_times_width = 0.384;

// Up to ten times, as far as that takes a thirtieth of the run: a token costs a third of one in
// training.
int64_t steps_between_validations(const train::Pretraining& objective, int64_t steps) {
  const int64_t least =
      10 * std::ssize(objective.corpus().validation) / objective.tokens_per_step();
  const int64_t times = std::min<int64_t>(steps / std::max<int64_t>(least, 1), 10);
  return times > 1 ? ceil_div(steps, times) : 0;
}

class TrainCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "train",
        .summary = "Train a small GPT from nothing on a text",
        .options =
            {{.names = "TEXT", .target = &text_, .help = "A file of plain text", .required = true}},
        .examples = {"sprat train shakespeare.txt --out bard",
                     "sprat train novels.txt --out writer --preset small --tokenizer bpe --resume",
                     "sprat run bard 'ROMEO:'"},
    };
    add_options(usage.options, own_options());
    add_options(usage.options, training_.options());
    return usage;
  }

  void run() override {
    training_.on_every_rank([&] { pretrain(); });
  }

 private:
  void pretrain() {
    if (vocabulary_ && tokenizer_ == "char")
      throw UsageError("--vocab goes only with --tokenizer bpe");
    if (valid_ && held_out_) throw UsageError("give --valid or --hold-out, not both");
    training_.expect_regular_files({text_, valid_});
    training_.prepare();
    device_.take_turn(training_.local_rank());
    const GptPreset& preset =
        *std::ranges::find(gpt_presets, preset_.value_or("tiny"), &GptPreset::name);
    const train::PretrainingOptions settings = options(preset);
    train::Pretraining objective(read_corpus(), settings);

    int64_t parameters = 0;
    for (const auto& parameter : objective.parameters())
      parameters += parameter.value.shape().count();
    const train::GptShape& shape = settings.shape;
    note(formatted("Training {} parameters: {} of width {}, {} by {} tokens a step; {}",
                   parameter_count(parameters), counted(shape.layers, "layer"), shape.width,
                   settings.batch, shape.context, describe_device(device_.open())));
    training_.note_ranks(device_.open());
    const train::Corpus& corpus = objective.corpus();
    const double epoch = static_cast<double>(corpus.training.size()) /
                         static_cast<double>(objective.tokens_per_step());
    const int64_t steps = training_.steps(epoch, preset.steps);
    const double rate = rate_times_width / static_cast<double>(std::max<int64_t>(shape.width, 64));
    const train::History history = run_training(
        objective, training_.run_options(steps, steps_between_validations(objective, steps), rate));

    const auto loss = history.valid_loss_at(steps);
    if (loss && uses_bpe() && corpus.predicted_characters > 0) {
      note(formatted("That is {:.4f} a character",
                     *loss * static_cast<double>(corpus.validation.size() - 1) /
                         static_cast<double>(corpus.predicted_characters)));
    }
    note(formatted("Try it with: sprat run {} 'The '", training_.out()));
  }

  std::vector<Option> own_options() {
    std::vector<std::string> presets;
    for (const GptPreset& preset : gpt_presets) presets.emplace_back(preset.name);
    return {
        {.names = "--preset",
         .target = &preset_,
         .help = "The next six flags, and --steps (default: tiny, which takes about a minute)",
         .choices = presets},
        {"--layers", &layers_, "How many blocks the model has (tiny: 4)", "N", 1, 256},
        {"--heads", &heads_, "Attention heads in each (tiny: 4)", "N", 1, 256},
        {"--width", &width_, "The size of an embedding (tiny: 128)", "N", 1, 1 << 14},
        {"--context", &context_, "The most tokens that the model will see (tiny: 64)", "N", 2,
         1 << 16},
        {"--batch", &batch_, "Windows of that length in each step, per MPI rank (tiny: 12)", "N", 1,
         1 << 14},
        {"--dropout", &dropout_, "The share of activations to drop (tiny: 0)", "X", 0, 0.9},
        {.names = "--tokenizer",
         .target = &tokenizer_,
         .help = "A token for each character, or pieces learned from the text (default: char)",
         .choices = {"char", "bpe"}},
        {"--vocab", &vocabulary_,
         formatted("How many tokens BPE learns (default: {})", usual_bpe_tokens), "N",
         train::least_bpe_tokens, 1 << 20},
        {"--hold-out", &held_out_,
         "The share at the end of TEXT to validate on (default: 0.1, up to 1 MB)", "X", 0, 0.9},
        {"--valid", &valid_, "Another text to validate on instead", "FILE"},
        {.names = "--save-as",
         .target = &saved_type_,
         .help = "The type of the saved weights (default: f32)",
         .choices = {"f32", "f16", "bf16"}},
        device_.device_option(),
    };
  }

  bool uses_bpe() const { return vocabulary_ || tokenizer_ == "bpe"; }

  train::PretrainingOptions options(const GptPreset& preset) const {
    return {.shape = {.layers = layers_.value_or(preset.shape.layers),
                      .heads = heads_.value_or(preset.shape.heads),
                      .width = width_.value_or(preset.shape.width),
                      .context = context_.value_or(preset.shape.context),
                      .dropout = dropout_.value_or(preset.shape.dropout)},
            .batch = training_.whole_batch(batch_.value_or(preset.batch)),
            .share = training_.share(),
            .device = &device_.open(),
            .ranks_on_device = training_.ranks_on(device_.open()),
            .seed = static_cast<uint64_t>(training_.seed()),
            .saved_type = saved_type_ == "f16"    ? DType::f16
                          : saved_type_ == "bf16" ? DType::bf16
                                                  : DType::f32};
  }

  train::Corpus read_corpus() const {
    train::CorpusOptions options = {.held_out = held_out_, .valid_file = valid_};
    if (uses_bpe()) options.bpe_tokens = vocabulary_.value_or(usual_bpe_tokens);
    train::Corpus corpus = train::read_corpus(*text_, options);
    note(formatted("Read {}: {} tokens to train on and {} to validate on, from a vocabulary of {}",
                   *text_, corpus.training.size(), corpus.validation.size(),
                   corpus.vocabulary_size));
    if (corpus.vocabulary_size < options.bpe_tokens) {
      note(formatted("The text repeats too little for a vocabulary of {}", *options.bpe_tokens));
    }
    return corpus;
  }

  TrainingArguments training_{
      {.adamw = {.beta2 = 0.99, .weight_decay = 0.1},
       .steps_help = "the preset's, 2000 for tiny",
       .rate_help = formatted("{} over the width, taken as 64 at least", rate_times_width),
       .results = train::gpt2_folder_files}};
  DeviceArguments device_;
  std::optional<std::string> text_;
  std::optional<std::string> valid_;
  std::optional<std::string> preset_;
  std::optional<std::string> tokenizer_;
  std::optional<std::string> saved_type_;
  std::optional<int64_t> vocabulary_;
  std::optional<int64_t> layers_;
  std::optional<int64_t> heads_;
  std::optional<int64_t> width_;
  std::optional<int64_t> context_;
  std::optional<int64_t> batch_;
  std::optional<double> dropout_;
  std::optional<double> held_out_;
};

}  // namespace

std::unique_ptr<Command> make_train_command() { return std::make_unique<TrainCommand>(); }

}  // namespace sprat::cli
