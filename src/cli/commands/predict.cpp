#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"
#include "sprat/runtime/predictor.h"
#include "sprat/train/data/number_rows.h"

namespace sprat::cli {
namespace {

std::string json_rows(std::span<const float> values, size_t width) {
  std::string text;
  for (size_t first = 0; first < values.size(); first += width) {
    text += formatted("{}[{}]", first == 0 ? "[" : ",\n ", join(values.subspan(first, width)));
  }
  return text + "]\n";
}

class PredictCommand final : public Command {
 public:
  Usage usage() override {
    Option model = model_option(&model_);
    model.help = "The file of a dense network: safetensors, or zig-nn's ZNN";
    return {.name = "predict",
            .summary = "Print a dense network's outputs for the JSON or CSV rows on standard input",
            .options = {model, threads_option(&threads_), device_.device_option()},
            .examples = {"echo '[[0, 1], [1, 1]]' | sprat predict xor.safetensors",
                         "sprat predict model.znn < rows.csv"}};
  }

  void run() override {
    use_threads(threads_);
    const Predictor predictor(*model_, device_);
    if (is_terminal(Stream::input)) {
      note(formatted("Type rows of {} numbers with commas between, and then Ctrl-D",
                     predictor.inputs()));
    }
    const train::data::NumberRows rows =
        train::data::read_number_rows(read_input(), predictor.inputs(), "standard input");
    if (!rows.header.empty()) {
      note(formatted("Skipped the header that begins with '{}'; columns are taken in their order",
                     rows.header.front()));
    }
    print(json_rows(predictor.predict(rows.values), predictor.outputs()));
  }

 private:
  std::optional<std::string> model_;
  std::optional<int64_t> threads_;
  DeviceArguments device_;
};

}  // namespace

std::unique_ptr<Command> make_predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace sprat::cli
