#include <filesystem>

#include "cli/interrupt.h"
#include "cli/locate.h"
#include "cli/model_arguments.h"
#include "cli/progress.h"
#include "cli/scoring.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/models/gguf_export.h"

namespace sprat::cli {
namespace {

constexpr int64_t checked_chunks = 32;

class QuantizeCommand final : public Command {
 public:
  Usage usage() override {
    return {
        .name = "quantize",
        .summary = "Write a model as a GGUF file, usually a smaller one",
        .options = {model_option(&model_),
                    {.names = "OUT",
                     .target = &out_,
                     .help = "The file to write, ending in .gguf",
                     .required = true},
                    {.names = "--quant,--type",
                     .target = &type_,
                     .help = "What to round the weights to (default: q4_k_m)",
                     .choices = mix_names()},
                    {"--check", &check_, "A text file on which to measure what the rounding cost",
                     "FILE"},
                    {"--lora", &lora_, "The folder of a LoRA adapter to merge into the weights",
                     "DIR"},
                    {"--overwrite", &overwrite_, "Replace OUT if it exists"},
                    model_type_option(&model_type_),
                    threads_option(&threads_),
                    device_.device_option()},
        .examples = {"sprat quantize smollm2 small.gguf --type q4_k_m",
                     "sprat quantize model-f16.gguf small.gguf --type iq4_xs --check wiki.txt"},
    };
  }

  void run() override {
    use_threads(threads_);
    if (check_) device_.open();  // a missing device should not wait for the work
    if (!check_ && device_.has_flag()) note("--device was not applied: only --check uses it");
    std::error_code absent;
    if (!out_->ends_with(".gguf") || std::filesystem::is_directory(*out_, absent)) {
      fail(Fault::argument, "{} cannot be the output; name a file that ends in .gguf", *out_);
    }
    const Checkpoint checkpoint = open_model(*model_, model_type_);
    for (const std::string& part : gguf_part_paths(checkpoint.location().path)) {
      if (!std::filesystem::equivalent(part, *out_, absent)) continue;
      fail(Fault::argument, "{} is the model itself; give the output another name", *out_);
    }
    if (!overwrite_ && std::filesystem::exists(*out_, absent)) {
      fail(Fault::argument, "{} exists; add --overwrite to replace it, or give another name",
           *out_);
    }
    std::optional<ScoredText> text;  // read now, so that a fault in it does not wait for the work
    if (check_) text.emplace(*check_, checkpoint, std::nullopt, checked_chunks);

    const ExportSummary summary = write(checkpoint);
    for (const std::string& warning : summary.warnings) note(warning);
    print(formatted(
        "{}: {} parameters in {}, {}, {:.2f} bits each\n", printable(*out_),
        parameter_count(summary.parameters), format_names(summary.formats),
        human_bytes(summary.file_bytes),
        8 * static_cast<double>(summary.file_bytes) / static_cast<double>(summary.parameters)));
    if (!text) return;
    const Checkpoint written({*out_, true, *out_});
    print(text->describe(text->score(device_, {written}, ScoredModel{checkpoint, lora_})));
  }

 private:
  struct Interrupted {};

  // Ctrl-C ends the program as usual, but only once the unfinished file is gone.
  ExportSummary write(const Checkpoint& checkpoint) const {
    try {
      const InterruptGuard interrupt(InterruptGuard::During::work);
      std::optional<ProgressBar> bar;
      return export_gguf(checkpoint, *find_mix(type_.value_or("q4_k_m")), *out_, lora_,
                         [&](uint64_t done, uint64_t total) {
                           if (interrupt.raised()) throw Interrupted();
                           if (!bar) bar.emplace("writing " + *out_, 0, total);
                           bar->update(done);
                         });
    } catch (const Interrupted&) {
      std::raise(SIGINT);
      fail(Fault::argument, "interrupted; {} was not written", *out_);
    }
  }

  DeviceArguments device_;
  std::optional<std::string> model_;
  std::optional<std::string> model_type_;
  std::optional<std::string> out_;
  std::optional<std::string> type_;
  std::optional<std::string> lora_;
  std::optional<std::string> check_;
  std::optional<int64_t> threads_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> make_quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace sprat::cli
