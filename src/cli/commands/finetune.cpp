#include <algorithm>
#include <ranges>

#include "cli/locate.h"
#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "cli/training.h"
#include "sprat/base/error.h"
#include "sprat/base/stopwatch.h"
#include "sprat/models/adapter_writer.h"
#include "sprat/train/fine_tuning.h"

namespace sprat::cli {
namespace {

constexpr int64_t usual_max_length = 2048;

// A pair's change to a product grows with the width that it sums over.
double rate_for(const DecoderSpec& spec) {
  return std::min(1e-3, 0.6 / static_cast<double>(spec.width));
}

std::vector<std::string> split_at_commas(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (std::string list : lists) {
    std::erase(list, ' ');
    for (const auto name : std::views::split(list, ',')) {
      if (!name.empty()) names.emplace_back(name.begin(), name.end());
    }
  }
  return names;
}

class FinetuneCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "finetune",
        .summary = "Train a LoRA adapter for a model, float or quantised",
        .options = {model_option(&model_),
                    {.names = "DATA",
                     .target = &data_,
                     .help = "Texts, prompts or chats, as JSON Lines, a JSON array or CSV",
                     .required = true}},
        .examples = {"sprat finetune smollm2 train.jsonl --valid valid.jsonl --out my-adapter",
                     "sprat finetune model.gguf chats.json --out my-adapter --epochs 3 --resume",
                     "sprat run model.gguf --lora my-adapter"},
    };
    for (Option& option : training_.options()) {
      option.required = false;  // --show needs no --out
      usage.options.push_back(std::move(option));
    }
    add_options(usage.options, own_options());
    return usage;
  }

  void run() override {
    training_.on_every_rank([&] { fine_tune(); });
  }

 private:
  void fine_tune() {
    if (alpha_ == 0) throw UsageError("--alpha should be above 0");
    if (training_.validates_often() && !valid_) throw UsageError("--valid-every needs --valid");
    training_.expect_regular_files({data_, valid_, template_});
    int64_t rows_per_step = batch_.value_or(train::FineTuningOptions().rows_per_step);
    if (!show_) {
      training_.prepare();
      rows_per_step = training_.whole_batch(rows_per_step);
    }
    device_.take_turn(training_.local_rank());
    device_.open();  // a missing device should not wait for a download
    const Checkpoint checkpoint = open_model(*model_, model_type_);
    const DecoderSpec spec = describe_decoder(checkpoint.config());
    const Tokenizer tokenizer = checkpoint.tokenizer();
    for (const std::string& warning : tokenizer.warnings()) note(warning);

    const train::DatasetOptions reading = dataset_options(checkpoint, spec, tokenizer);
    train::Dataset data = read_data(*data_, spec, tokenizer, reading);
    std::vector<train::Row> valid;
    if (valid_) valid = read_data(*valid_, spec, tokenizer, reading).rows;
    if (show_) return show(data.rows, tokenizer);

    const Stopwatch stopwatch;
    train::FineTuning objective(checkpoint, std::move(data.rows), std::move(valid),
                                options(checkpoint, rows_per_step));
    note_loaded(checkpoint, objective.model(), stopwatch.seconds());
    note_unused_quant(checkpoint, quant_);
    training_.note_ranks(objective.model().decoder.input_device());
    if (objective.recomputes()) note("Each layer is computed twice, to save memory");
    const int64_t epoch = objective.steps_per_epoch();
    const int64_t steps = training_.steps(static_cast<double>(epoch), epoch);
    run_training(objective, training_.run_options(steps, 0, rate_for(spec)));
    note_how_to_try(raw_ || (data.only_texts && reading.chat_template));
  }

  std::vector<Option> own_options() {
    return {
        {"--batch", &batch_, "Rows in each step, per MPI rank (default: 4)", "N", 1},
        {"--valid", &valid_, "Data to measure the loss on, before and after", "FILE"},
        {"--rank", &rank_, "The rank of each pair (default: 8)", "N", 1, 1024},
        {"--alpha", &alpha_, "Pairs are scaled by this over the rank (default: twice the rank)",
         "X"},
        {"--targets", &targets_,
         "Modules to adapt, such as q_proj,v_proj (default: all linear ones)", "NAMES"},
        {"--context,--max-length", &max_length_, "Tokens after which a row is cut (default: 2048)",
         "N", 2},
        template_option(&template_),
        {"--raw", &raw_, "Use no chat template: a completion simply follows its prompt"},
        {"--show", &show_, "Print so many rows with what is learned marked, and do not train", "N",
         1},
        {.names = "--recompute",
         .target = &recompute_,
         .help = "Compute each layer twice, to save memory (default: auto, if memory is short)",
         .choices = {"auto", "always", "never"}},
        quant_option(&quant_, "none"),
        model_type_option(&model_type_),
        device_.device_option(),
    };
  }

  train::DatasetOptions dataset_options(const Checkpoint& checkpoint, const DecoderSpec& spec,
                                        const Tokenizer& tokenizer) const {
    if (raw_ && template_) {
      throw UsageError("--raw uses no chat template, so it cannot go with --template");
    }
    if (max_length_ > spec.context) {
      fail(Fault::argument, "--max-length {} is more than the {} tokens that {} was made for",
           *max_length_, spec.context, checkpoint.location().name);
    }
    return {.max_length = max_length_.value_or(std::min(usual_max_length, spec.context)),
            .chat_template = raw_ ? std::nullopt : checkpoint.chat_template(template_),
            .end_tokens = checkpoint.end_tokens(tokenizer)};
  }

  static train::Dataset read_data(const std::string& file, const DecoderSpec& spec,
                                  const Tokenizer& tokenizer,
                                  const train::DatasetOptions& options) {
    train::Dataset data = train::read_dataset(file, tokenizer, options);
    int64_t tokens = 0;
    int64_t learned = 0;
    for (const train::Row& row : data.rows) {
      if (const Token largest = std::ranges::max(row.tokens); largest >= spec.vocabulary) {
        fail(Fault::file, "{}, line {}: the tokenizer gives token {}, and the model has only {}",
             file, row.line, largest, spec.vocabulary);
      }
      tokens += std::ssize(row.tokens);
      learned += std::ranges::count(row.learned, true);
    }
    note(formatted("Read {}: {} rows of {} tokens in all, {} of them learned", file,
                   data.rows.size(), tokens, learned));
    if (data.truncated + data.dropped > 0) {
      note(
          formatted("With --max-length {}, {} rows were cut, and {} were dropped for having "
                    "nothing to learn",
                    options.max_length, data.truncated, data.dropped));
    }
    return data;
  }

  void show(std::span<const train::Row> rows, const Tokenizer& tokenizer) const {
    for (const train::Row& row : rows.first(std::min<size_t>(*show_, rows.size()))) {
      print(formatted("Line {}, {} tokens:\n{}\n\n", row.line, row.tokens.size(),
                      printable(train::show_row(row, tokenizer), "\n\t")));
    }
  }

  // Without these flags the model would be prompted, or rounded, otherwise than it was in training.
  void note_how_to_try(bool raw) const {
    std::string flags = raw ? " --raw" : template_ ? " --template " + *template_ : "";
    if (quant_) flags += " --quant " + *quant_;
    if (model_type_) flags += " --model-type " + *model_type_;
    note(formatted("Try it with: sprat run {} --lora {}{}", *model_, training_.out(), flags));
  }

  train::FineTuningOptions options(const Checkpoint& checkpoint, int64_t rows_per_step) const {
    train::FineTuningOptions options = {.mix = find_mix(quant_.value_or("none")),
                                        .loading = showing_load_progress()};
    options.loading.place = [&](const StoredWeights& dry_run) {
      const auto gpu_bytes = [&] { return dry_run.shares({&device_.open()}).gpu; };
      return Placement{&device_.open_for(checkpoint.location().name, gpu_bytes)};
    };
    train::LoraOptions& lora = options.lora;
    lora.rank = rank_.value_or(lora.rank);
    lora.alpha = alpha_.value_or(2 * lora.rank);
    lora.targets = split_at_commas(targets_);
    // As summary.json and PEFT name the default.
    const auto is_all = [](const std::string& name) {
      return name == "all" || name == "all-linear";
    };
    if (lora.targets.size() == 1 && is_all(lora.targets[0])) lora.targets.clear();
    lora.seed = training_.seed();
    options.rows_per_step = rows_per_step;
    options.share = training_.share();
    options.ranks_on_machine = training_.ranks_on_machine();
    options.ranks_on_card = training_.ranks_on(device_.open());
    if (recompute_.value_or("auto") != "auto") options.recomputes = recompute_ == "always";
    return options;
  }

  TrainingArguments training_{{.adamw = {.weight_decay = 0},
                               .steps_help = "one epoch",
                               .rate_help = "0.6 over the model's width, and at most 0.001",
                               .results = adapter_folder_files}};
  DeviceArguments device_;
  std::optional<std::string> model_;
  std::optional<std::string> data_;
  std::optional<std::string> valid_;
  std::optional<std::string> model_type_;
  std::optional<std::string> quant_;
  std::optional<std::string> template_;
  std::optional<std::string> recompute_;
  std::vector<std::string> targets_;
  std::optional<double> alpha_;
  std::optional<int64_t> batch_;
  std::optional<int64_t> rank_;
  std::optional<int64_t> max_length_;
  std::optional<int64_t> show_;
  bool raw_ = false;
};

}  // namespace

std::unique_ptr<Command> make_finetune_command() { return std::make_unique<FinetuneCommand>(); }

}  // namespace sprat::cli
