// A run for a person to read: its question, some of its metrics, its last picture and its evidence.
#include <cstdio>
#include <sstream>

#include "cli/terminal.h"
#include "lab/core/audience.h"
#include "lab/core/drawing.h"

namespace sprat::lab {
namespace {

std::string emphasised(std::string_view text, cli::Style style) {
  return cli::styled(text, style, cli::Stream::output);
}

std::string wrapped(const std::string& paragraph) {
  constexpr size_t columns = 100;
  Words lines;
  std::istringstream words(paragraph);
  for (std::string word; words >> word;) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > columns) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  return join(lines, "\n");
}

class HumanAudience final : public Audience {
 public:
  // The error of a run that threw should not join its last line of metrics.
  ~HumanAudience() override {
    if (printed_step_ < 0) return;
    std::fputc('\n', stdout);
    std::fflush(stdout);
  }

  void start(const Experiment& experiment, const Settings& settings) override {
    Words values = {formatted("seed {}", settings.seed), settings.device};
    for (const Parameter& parameter : experiment.parameters) {
      values.push_back(
          formatted("{} {:g}", parameter.name, settings.parameters.at(parameter.name)));
    }
    const auto steps = settings.parameters.find("steps");
    total_steps_ = steps == settings.parameters.end() ? 1 : static_cast<int64_t>(steps->second);
    picture_.clear();
    cli::print(formatted("{}: {}\n{}\n{}\n", emphasised(experiment.name, cli::Style::bold),
                         experiment.question, wrapped(experiment.about),
                         emphasised(join(values), cli::Style::dim)));
  }

  // A line for each fifth of the way.
  void measure(int64_t step, std::string_view metric, double value,
               std::string_view series) override {
    if (step != printed_step_) {
      if (printed_step_ >= 0 && step * 5 / total_steps_ == printed_step_ * 5 / total_steps_) return;
      cli::print(formatted("\n  step {:>5}", step));
      printed_step_ = step;
    }
    cli::print(formatted("   {}{}{} {:.4g}", series, series.empty() ? "" : " ", metric, value));
  }

  // A tensor may change after this call, so it is drawn at once.
  void show(int64_t /*step*/, const Picture& picture, const Counters& /*counters*/) override {
    picture_.clear();
    for (const Panel& panel : picture) picture_ += '\n' + cli::printable(drawn(panel), "\n");
  }

  void finish(std::span<const Finding> findings, bool passed, double seconds,
              const Counters& /*counters*/) override {
    Table table = {.title = "Evidence"};
    for (const Finding& finding : findings) {
      Words& row = table.rows.emplace_back(Words{finding.name, formatted("{:.4g}", finding.value)});
      if (!finding.condition) continue;
      row.push_back(finding.condition->demand());
      row.emplace_back(finding.passes() ? "ok" : "FAILED");
    }
    const std::string verdict = passed ? "Passed" : emphasised("Failed", cli::Style::red);
    cli::print(formatted("{}{}\n{}{} in {:.1f} s\n\n", printed_step_ >= 0 ? "\n" : "", picture_,
                         cli::printable(drawn(table), "\n"), verdict, seconds));
    printed_step_ = -1;
  }

  void skip(const Experiment& experiment, std::string_view reason) override {
    cli::print(formatted("{}: skipped, since {}\n\n", experiment.name, cli::printable(reason)));
  }

  void fail(const Experiment& experiment, std::string_view message) override {
    cli::print(formatted("\n{}: {}: {}\n\n", experiment.name, emphasised("Failed", cli::Style::red),
                         cli::printable(message)));
    printed_step_ = -1;
  }

 private:
  int64_t total_steps_ = 1;
  int64_t printed_step_ = -1;
  std::string picture_;
};

}  // namespace

std::unique_ptr<Audience> human_audience() { return std::make_unique<HumanAudience>(); }

}  // namespace sprat::lab
