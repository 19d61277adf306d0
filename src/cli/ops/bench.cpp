#include <algorithm>
#include <cmath>

#include "cli/ops/actions.h"
#include "cli/ops/baseline.h"
#include "cli/ops/columns.h"
#include "cli/terminal.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/trials/timing.h"

namespace sprat::cli {
namespace {

// A reference can take minutes over a benchmark, so it is timed only where nothing else runs.
Algorithms contenders(const Algorithms& algorithms, const Example& example) {
  Algorithms able;
  for (const Algorithm* algorithm : algorithms) {
    if (algorithm->op != example.op->name()) continue;
    if (algorithm->name == "reference" && !able.empty()) continue;
    if (!algorithm->objects_to(*example.op, example.operands())) able.push_back(algorithm);
  }
  return able;
}

class TimesTable {
 public:
  TimesTable(const Algorithms& algorithms, bool csv, std::optional<Baseline> baseline)
      : names_(algorithms), csv_(csv), baseline_(std::move(baseline)) {
    if (csv_) {
      print(formatted("operator,algorithm,device,case,threads,nanoseconds,gflops{}\n",
                      baseline_ ? ",speedup" : ""));
    } else {
      print_heading(names_.heading() + figures("TIME", "GFLOP/S", "SPEEDUP") + "CASE");
    }
  }

  void add(const Algorithm& algorithm, const Example& example, double seconds) {
    const std::string device(name_of(algorithm.device));
    const double nanoseconds = std::ceil(seconds * 1e9);
    const std::string absent = csv_ ? "" : "-";
    const std::string rate =
        example.flops > 0 ? formatted("{:.1f}", example.flops / nanoseconds) : absent;
    const auto before =
        baseline_ ? baseline_->nanoseconds({algorithm.op, algorithm.name, device, example.text()})
                  : std::nullopt;
    const std::string speedup = before ? formatted("{:.2f}", *before / nanoseconds) : absent;
    if (before) speedups_.push_back(*before / nanoseconds);

    if (csv_) {
      print(formatted("{},{},{},\"{}\",{},{:.0f},{}{}\n", algorithm.op, algorithm.name, device,
                      example.text(), thread_count(), nanoseconds, rate,
                      baseline_ ? "," + speedup : ""));
    } else {
      print(names_.of(algorithm) + figures(duration_text(seconds), rate, speedup) + example.text() +
            "\n");
    }
  }

  void sum_up() const {
    if (!baseline_) return;
    if (speedups_.empty()) return note("The file to compare with has none of these cases");
    double logarithms = 0;
    for (const double speedup : speedups_) logarithms += std::log(speedup);
    note(formatted("Speedup over {} cases: {:.2f} as a geometric mean, and {:.2f} at worst",
                   speedups_.size(), std::exp(logarithms / static_cast<double>(speedups_.size())),
                   std::ranges::min(speedups_)));
  }

 private:
  std::string figures(std::string_view time, std::string_view rate,
                      std::string_view speedup) const {
    return formatted("{:>8}  {:>7}  {}", time, rate,
                     baseline_ ? formatted("{:>7}  ", speedup) : "");
  }

  NameColumns names_;
  bool csv_;
  std::optional<Baseline> baseline_;
  std::vector<double> speedups_;
};

}  // namespace

void bench_algorithms(const Algorithms& algorithms, Device& device, bool csv,
                      const std::optional<std::string>& baseline_path) {
  std::optional<Baseline> baseline;
  if (baseline_path) baseline.emplace(*baseline_path);
  note("Timing on " + describe_device(device));
  TimesTable table(algorithms, csv, std::move(baseline));
  for (size_t i = 0; i < algorithms.size(); ++i) {
    if (i > 0 && algorithms[i]->op == algorithms[i - 1]->op) continue;
    for (const Example& on_host : benchmarks_of(algorithms[i]->op)) {
      const Example example = on_host.on(device);
      const Algorithms able = contenders(algorithms, example);
      for (size_t j = 0; const double seconds : time_algorithms(able, example)) {
        table.add(*able[j++], example, seconds);
      }
    }
  }
  table.sum_up();
}

}  // namespace sprat::cli
