// An experiment declares itself once. Its flags, its page and its tests all follow from that.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace sprat::lab {

class Run;

/// A flag of `sprat lab run`, and a control on the page. The one named "steps" also answers to
/// --epochs, and is what Run::train() counts.
struct Parameter {
  enum class Kind { integer, number };

  std::string name;
  std::string meaning;
  Kind kind;
  double initial;
  double least;
  double most;
};

inline Parameter steps(double initial, double most, const std::string& meaning = "Steps") {
  return {"steps", meaning, Parameter::Kind::integer, initial, 1, most};
}

inline Parameter rate(double initial, double most = 1) {
  return {"rate", "Learning rate", Parameter::Kind::number, initial, 1e-6, most};
}

/// A flag whose value is a text, such as a path. The page never sets one.
struct TextOption {
  std::string name;
  std::string meaning;
};

/// What must hold of the value that the experiment gives Run::find() under that name.
struct Condition {
  enum class Relation { below, at_most, equal, at_least, above };

  std::string name;
  Relation relation;
  double bound;

  /// Never for a NaN.
  bool holds_for(double value) const;
  /// Such as "at least 0.95".
  std::string demand() const;
};

inline Condition below(const std::string& name, double bound) {
  return {name, Condition::Relation::below, bound};
}
inline Condition at_most(const std::string& name, double bound) {
  return {name, Condition::Relation::at_most, bound};
}
inline Condition equals(const std::string& name, double bound) {
  return {name, Condition::Relation::equal, bound};
}
inline Condition at_least(const std::string& name, double bound) {
  return {name, Condition::Relation::at_least, bound};
}
inline Condition above(const std::string& name, double bound) {
  return {name, Condition::Relation::above, bound};
}

enum class Devices {
  cpu,  ///< it refuses a GPU
  any,
  resident,  ///< any, and on a GPU a step of training must read nothing back
  gpu,       ///< it needs one
};

struct Experiment {
  std::string name;
  std::string topic;
  std::string question;
  /// A few sentences: what is done, and what to look for.
  std::string about;
  std::vector<Parameter> parameters;
  std::vector<TextOption> options;
  /// The curves that it draws over its steps.
  std::vector<std::string> metrics;
  /// The `kind` of its snapshots.
  std::string picture;
  std::vector<Condition> evidence;
  /// For an experiment that can make up its own data: what is then asked instead.
  std::vector<Condition> evidence_without_data;
  Devices devices = Devices::cpu;
  /// The data set that it reads, by the name of its folder.
  std::string data;
  bool is_quick = false;
  void (*run)(Run&) = nullptr;
};

/// All of them, by topic.
std::span<const Experiment> experiments();
/// Null if there is none.
const Experiment* find_experiment(std::string_view name);

}  // namespace sprat::lab
