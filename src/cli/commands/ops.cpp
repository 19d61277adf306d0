#include <algorithm>

#include "cli/algorithm_arguments.h"
#include "cli/ops/actions.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"

namespace sprat::cli {
namespace {

Algorithms sorted_algorithms(const std::optional<std::string>& op) {
  Algorithms all = registry().algorithms();
  std::erase_if(all, [&](const Algorithm* algorithm) { return op && algorithm->op != *op; });
  std::ranges::reverse(all);
  std::ranges::stable_sort(all, {}, &Algorithm::op);
  return all;
}

class OpsCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "ops",
        .summary = "List, check, time or tune the algorithms behind the operators",
        .options = {{.names = "ACTION",
                     .target = &action_,
                     .help = "What to do",
                     .choices = {"list", "check", "bench", "tune"},
                     .required = true},
                    {"OPERATOR", &subject_, "Only this one. tune also takes a model instead"},
                    plugin_option(&plugins_),
                    {"--json", &json_, "list: print JSON"},
                    {"--csv", &csv_, "bench: print CSV"},
                    {"--compare", &baseline_, "bench: compare with the output of an earlier --csv",
                     "FILE"},
                    threads_option(&threads_)},
        .examples = {"sprat ops list", "sprat ops check linear --plugin ./mine.so",
                     "sprat ops check --device cuda", "sprat ops bench gemm --csv > before.csv",
                     "sprat ops bench gemm --compare before.csv", "sprat ops tune",
                     "sprat ops tune smollm2 --plugin ./mine.so"},
    };
    for (Option& option : model_.engine_options()) {
      if (option.names == "--device") usage.options.push_back(option);
      if (option.names != "--quant" && option.names != "--batch" && option.names != "--model-type")
        continue;
      option.help = "tune MODEL: as for run";
      usage.options.push_back(std::move(option));
    }
    return usage;
  }

  void run() override {
    const std::string& action = *action_;
    expect_action(json_, "--json", action == "list", "list");
    expect_action(csv_, "--csv", action == "bench", "bench");
    expect_action(baseline_.has_value(), "--compare", action == "bench", "bench");
    expect_action(threads_.has_value(), "--threads", action == "bench" || action == "tune",
                  "bench and tune");

    load_algorithms(plugins_, model_.device());
    use_threads(threads_);
    Algorithms algorithms = sorted_algorithms(subject_);
    const bool names_model = action == "tune" && algorithms.empty();
    expect_action(model_.has_quant_or_batch(), "--quant or --batch", names_model, "tune MODEL");
    expect_action(model_.model_type().has_value(), "--model-type", names_model, "tune MODEL");
    if (names_model) {
      note(formatted("No operator is named {}, so it is taken as a model", printable(*subject_)));
      model_.set_model(*subject_);
      return tune_model(model_);
    }
    if (subject_) registry().expect_operator(*subject_);
    Device& device = model_.device().open();
    std::erase_if(algorithms, [&](const Algorithm* algorithm) {
      const bool listed_anyway = action == "list" && algorithm->device == DeviceKind::cpu;
      return algorithm->device != device.kind() && !listed_anyway;
    });
    if (action == "list") list_algorithms(algorithms, json_);
    if (action == "check") check_algorithms(algorithms, device);
    if (action == "bench") bench_algorithms(algorithms, device, csv_, baseline_);
    if (action == "tune") tune_benchmarks(algorithms, device);
  }

 private:
  static void expect_action(bool given, std::string_view option, bool fits,
                            std::string_view actions) {
    if (given && !fits) throw UsageError(formatted("{} goes only with ops {}", option, actions));
  }

  ModelArguments model_;
  std::optional<std::string> action_;
  std::optional<std::string> subject_;
  std::optional<std::string> baseline_;
  std::optional<int64_t> threads_;
  std::vector<std::string> plugins_;
  bool json_ = false;
  bool csv_ = false;
};

}  // namespace

std::unique_ptr<Command> make_ops_command() { return std::make_unique<OpsCommand>(); }

}  // namespace sprat::cli
