#include "cli/algorithm_arguments.h"

#include <algorithm>

#include "cli/ops/columns.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/plugins/loader.h"

namespace sprat::cli {
namespace {

std::string_view reason_text(Choice::Reason reason) {
  constexpr std::string_view texts[] = {"name", "tuning", "default"};
  return texts[static_cast<int>(reason)];
}

void choose_algorithm(const std::string& op, const std::string& name,
                      const DeviceArguments& device) {
  registry().choose(op, name);
  const auto serves = [&](const Algorithm* algorithm) {
    return algorithm->op == op && algorithm->name == name &&
           algorithm->device == device.open().kind();
  };
  if (std::ranges::any_of(registry().algorithms(), serves)) return;
  const std::string problem = formatted("{}={} does not run on {}", op, name, device.open().name());
  if (!device.settle_for_cpu(problem)) {
    fail(Fault::unsupported, "{}; use --device cpu, or see 'sprat ops list'", problem);
  }
}

}  // namespace

Option plugin_option(std::vector<std::string>* target) {
  return {"--plugin", target, "A shared library with more algorithms; may be repeated", "FILE"};
}

void load_algorithms(const std::vector<std::string>& plugins, const DeviceArguments& device) {
  register_builtins();
  device.open();
  for (const std::string& path : plugins) add_plugin(path);
  if (plugins.empty() || device.settle_for_cpu("plug-ins compute only on the CPU")) return;
  note(formatted("--plugin does not apply to what runs on {}: plug-ins compute only on the CPU",
                 device.open().name()));
}

std::vector<Option> AlgorithmArguments::options() {
  return {{"--algorithm", &choices_,
           "Use this algorithm for an operator, from 'sprat ops list'; may be repeated", "OP=NAME"},
          plugin_option(&plugins_),
          {"--explain", &explain_, "Show which algorithms ran, and their shares of the time"}};
}

void AlgorithmArguments::apply(const DeviceArguments& device) {
  load_algorithms(plugins_, device);
  for (const std::string& choice : choices_) {
    const size_t equals = choice.find('=');
    if (equals == choice.npos || equals == 0 || equals + 1 == choice.size()) {
      throw UsageError(formatted(
          "--algorithm takes OP=NAME, such as norm=reference, not '{}'; see 'sprat ops list'",
          choice));
    }
    choose_algorithm(choice.substr(0, equals), choice.substr(equals + 1), device);
  }
  if (explain_) profile_.emplace();
}

void AlgorithmArguments::explain(std::string_view what) {
  if (!profile_) return;
  const std::vector<Profile::Entry> entries = profile_->take();
  double total = 0;
  std::vector<const Algorithm*> algorithms;
  for (const Profile::Entry& entry : entries) {
    total += entry.seconds;
    algorithms.push_back(entry.choice.algorithm);
  }
  note(formatted("{} spent {} in operators", what, duration_text(total)));
  if (entries.empty()) return;

  constexpr std::string_view row = "{}{:6}  {:9}  {:>8}  {:>9}  {:>6}";
  const NameColumns names(algorithms);
  const std::string heading =
      formatted(row, names.heading(), "DEVICE", "CHOSEN BY", "CALLS", "TIME", "SHARE");
  print_status(styled(heading, Style::bold, Stream::error) + "\n");
  for (const auto& [choice, calls, seconds] : entries) {
    print_status(formatted(row, names.of(*choice.algorithm), name_of(choice.algorithm->device),
                           reason_text(choice.reason), calls, duration_text(seconds),
                           formatted("{:.1f}%", 100 * seconds / total)) +
                 "\n");
  }
}

void AlgorithmArguments::forget_calls() {
  if (profile_) profile_->take();
}

}  // namespace sprat::cli
