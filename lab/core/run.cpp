#include "lab/core/run.h"

#include <algorithm>
#include <cmath>

#include "lab/core/audience.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/stopwatch.h"

namespace sprat::lab {
namespace {

// The first and the last, and about so many between.
bool is_among(int64_t count, int64_t step, int64_t total) {
  return step == 1 || step * count / total != (step - 1) * count / total;
}

// A short axis that has a title and no labels gets its places as labels.
void number_axis(const std::string& title, int64_t places, Words& labels) {
  if (title.empty() || !labels.empty() || places > 12) return;
  for (int64_t place = 0; place < places; ++place) labels.push_back(std::to_string(place));
}

}  // namespace

bool Run::perform(const Experiment& experiment, const Settings& settings, Audience& audience) {
  audience.start(experiment, settings);
  manual_seed(settings.seed);
  const Stopwatch stopwatch;
  Run run(experiment, settings, audience);
  experiment.run(run);
  const std::vector<Finding> findings = run.judged();
  const bool passed = std::ranges::all_of(findings, &Finding::passes);
  audience.finish(findings, passed, stopwatch.seconds(), open_device(settings.device).counters());
  return passed;
}

// A condition that the experiment left unanswered fails.
std::vector<Finding> Run::judged() const {
  std::vector<Finding> all = findings_;
  const bool is_made_up = !experiment_.data.empty() && data().empty();
  for (const auto& condition :
       is_made_up ? experiment_.evidence_without_data : experiment_.evidence) {
    const auto found = std::ranges::find(all, condition.name, &Finding::name);
    (found != all.end() ? *found : all.emplace_back(condition.name, NAN)).condition = condition;
  }
  if (experiment_.devices == Devices::resident && device() != "cpu") {
    const Condition none = equals("reads from the device inside steps", 0);
    all.push_back({none.name, static_cast<double>(reads_in_steps_), none});
  }
  return all;
}

double Run::number(std::string_view parameter) const {
  const auto found = settings_.parameters.find(parameter);
  if (found == settings_.parameters.end()) {
    fail(Fault::argument, "{} declares no parameter {}", experiment_.name, parameter);
  }
  return found->second;
}

int64_t Run::integer(std::string_view parameter) const { return std::llround(number(parameter)); }

std::optional<std::string> Run::option(std::string_view name) const {
  const auto found = settings_.options.find(name);
  return found == settings_.options.end() ? std::nullopt : std::optional(found->second);
}

Losses Run::train(const std::function<Tensor()>& step, const Illustrate& illustrate) {
  return train({""}, [&] { return std::vector{step()}; }, illustrate).front();
}

std::vector<Losses> Run::train(const Words& rivals,
                               const std::function<std::vector<Tensor>()>& step,
                               const Illustrate& illustrate) {
  const Device& where = open_device(device());
  const int64_t total = integer("steps");
  const auto draw = [&] {
    const NoGrad scope;
    if (illustrate) show(illustrate());
  };
  std::vector<Losses> all(rivals.size());
  for (step_ = 0, draw(); step_ < total;) {
    ++step_;
    const int64_t reads_before = where.counters().copies_out;
    const std::vector<Tensor> losses = step();
    reads_in_steps_ += where.counters().copies_out - reads_before;

    for (size_t i = 0; i < rivals.size() && is_among(100, step_, total); ++i) {
      all[i].last = losses.at(i).item();
      if (step_ == 1) all[i].first = all[i].last;
      if (!std::isfinite(all[i].last)) {
        fail(Fault::numeric, "the loss is {} at step {}; try a lower --rate", all[i].last, step_);
      }
      measure("loss", all[i].last, rivals[i]);
    }
    if (step_ == total || (step_ > 1 && is_among(20, step_, total))) draw();
  }
  return all;
}

void Run::measure(std::string_view metric, double value, std::string_view series) {
  if (std::ranges::count(experiment_.metrics, metric) == 0) {
    fail(Fault::argument, "{} declares no metric {}", experiment_.name, metric);
  }
  audience_.measure(step_, metric, value, series);
}

void Run::show(const Picture& picture) {
  Picture labelled = picture;
  for (Panel& panel : labelled) {
    if (auto* map = std::get_if<Heatmap>(&panel)) {
      number_axis(map->row_title, map->values.size(0), map->row_labels);
      number_axis(map->column_title, map->values.size(1), map->column_labels);
    }
  }
  audience_.show(step_, labelled, open_device(device()).counters());
}

void Run::find(const std::string& name, double value) {
  const auto found = std::ranges::find(findings_, name, &Finding::name);
  (found != findings_.end() ? *found : findings_.emplace_back(name)).value = value;
}

}  // namespace sprat::lab
