// What an experiment is given, and how it reports. Its file includes this and parts of lab/kit/.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "lab/core/experiment.h"
#include "lab/core/picture.h"
#include "sprat/base/strings.h"
#include "sprat/sprat.h"

namespace sprat::lab {

class Audience;

/// Every parameter has a value here, within its bounds.
struct Settings {
  uint64_t seed = 42;
  std::string requested_device = "cpu";
  std::string device = "cpu";  ///< what that came to
  std::string data;
  std::map<std::string, double, std::less<>> parameters;
  std::map<std::string, std::string, std::less<>> options;
};

/// A value that an experiment found, and what was asked of it, if anything.
struct Finding {
  std::string name;
  double value;
  std::optional<Condition> condition;

  bool passes() const { return !condition || condition->holds_for(value); }
};

/// Those of the first step and of the last, each from before its update.
struct Losses {
  double first = 0;
  double last = 0;

  double ratio() const { return last / first; }
};

class Run {
 public:
  using Illustrate = std::function<Picture()>;

  /// Seeds sprat's random numbers, runs the experiment, and returns whether its evidence held.
  static bool perform(const Experiment& experiment, const Settings& settings, Audience& audience);

  double number(std::string_view parameter) const;
  int64_t integer(std::string_view parameter) const;
  std::optional<std::string> option(std::string_view name) const;
  uint64_t seed() const { return settings_.seed; }
  /// For Tensor::to() and Module::to().
  const std::string& device() const { return settings_.device; }
  /// The folder of its data set. Empty if it needs none and was given none.
  const std::string& data() const { return settings_.data; }

  /// Calls `step` as often as the parameter "steps" says. That updates a model and returns its
  /// loss, which is read every 1% of the way as the metric "loss". `illustrate` is called at the
  /// start, every 5% and at the end, under NoGrad. Throws if a loss is not finite.
  Losses train(const std::function<Tensor()>& step, const Illustrate& illustrate = {});
  /// The same for several models side by side, with a loss for each.
  std::vector<Losses> train(const Words& rivals, const std::function<std::vector<Tensor>()>& step,
                            const Illustrate& illustrate = {});
  /// How many steps have begun.
  int64_t step() const { return step_; }

  /// A point of one of the declared curves, at this step.
  void measure(std::string_view metric, double value, std::string_view series = {});
  /// Replaces the last picture.
  void show(const Picture& picture);
  /// Evidence, or another figure that is worth a line. A later value replaces an earlier one.
  void find(const std::string& name, double value);
  void find(const std::string& name, const Tensor& value) { find(name, value.item()); }

 private:
  Run(const Experiment& experiment, const Settings& settings, Audience& audience)
      : experiment_(experiment), settings_(settings), audience_(audience) {}

  std::vector<Finding> judged() const;

  const Experiment& experiment_;
  const Settings& settings_;
  Audience& audience_;
  int64_t step_ = 0;
  int64_t reads_in_steps_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace sprat::lab
