#include "sprat/ops/registry.h"

#include <algorithm>
#include <set>

#include "sprat/base/error.h"

namespace sprat {

void Registry::add(Algorithm algorithm) {
  const std::lock_guard lock(mutex_);
  for (const auto& known : algorithms_) {
    if (known->op == algorithm.op && known->name == algorithm.name &&
        known->device == algorithm.device) {
      fail(Fault::argument, "{} already has an algorithm named {}", known->op, known->name);
    }
  }
  algorithms_.push_back(std::make_unique<Algorithm>(std::move(algorithm)));
  ++revision_;
}

std::vector<const Algorithm*> Registry::algorithms() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Algorithm*> all;
  all.reserve(algorithms_.size());
  for (const auto& algorithm : algorithms_) all.push_back(algorithm.get());
  return all;
}

void Registry::expect_known(std::string_view op, std::optional<std::string_view> name) const {
  std::vector<std::string_view> names;
  std::set<std::string_view> operators;
  for (const auto& algorithm : algorithms_) {
    operators.insert(algorithm->op);
    if (algorithm->op == op) names.push_back(algorithm->name);
  }
  if (names.empty()) {
    fail(Fault::argument, "there is no operator named {}; choose from {}", op,
         join(std::vector(operators.begin(), operators.end())));
  }
  if (name && std::ranges::find(names, *name) == names.end()) {
    fail(Fault::argument, "{} has no algorithm named {}; choose from {}", op, *name, join(names));
  }
}

void Registry::expect_operator(std::string_view op) const {
  const std::lock_guard lock(mutex_);
  expect_known(op, std::nullopt);
}

void Registry::choose(const std::string& op, const std::optional<std::string>& name) {
  const std::lock_guard lock(mutex_);
  expect_known(op, name);
  if (name) {
    chosen_[op] = *name;
  } else {
    chosen_.erase(op);
  }
  ++revision_;
}

void Registry::use_tuning(Tuning tuning) {
  const std::lock_guard lock(mutex_);
  tuning_ = std::move(tuning);
  ++revision_;
}

void Registry::watch(Watcher watcher) {
  const std::lock_guard lock(mutex_);
  watcher_ = std::move(watcher);
  ++revision_;
}

bool Registry::watched() const {
  const std::lock_guard lock(mutex_);
  return watcher_ != nullptr;
}

const Algorithm& Registry::preferred(const Operator& op, Inputs in, std::string_view name) const {
  const Device& device = in.front().device();
  std::string objections;
  for (auto entry = algorithms_.rbegin(); entry != algorithms_.rend(); ++entry) {
    const Algorithm& algorithm = **entry;
    if (algorithm.op != op.name() || algorithm.device != device.kind()) continue;
    if (!name.empty() && name != algorithm.name) continue;
    if (name.empty() && algorithm.suits && !algorithm.suits(op, in)) continue;
    const Objection objection = algorithm.objects_to(op, in);
    if (!objection) return algorithm;
    if (!name.empty()) {
      fail(Fault::unsupported, "{} cannot be run by {}: {}", op.name(), name, *objection);
    }
    objections += formatted("; {}: {}", algorithm.name, *objection);
  }
  if (!name.empty()) {
    fail(Fault::unsupported, "{}={} does not run on {}", op.name(), name, device.name());
  }
  fail(Fault::unsupported, "no algorithm can run {} on {}{}", op.name(), device.name(), objections);
}

std::vector<const Algorithm*> Registry::with_twins(const Algorithm& first, const Operator& op,
                                                   Inputs in) const {
  std::vector<const Algorithm*> twins = {&first};
  for (const auto& other : algorithms_) {
    if (other.get() != &first && other->has_bits_of(first) && !other->objects_to(op, in)) {
      twins.push_back(other.get());
    }
  }
  return twins;
}

std::vector<const Algorithm*> Registry::interchangeable(const Operator& op, Inputs in) const {
  const std::lock_guard lock(mutex_);
  return with_twins(preferred(op, in, {}), op, in);
}

Choice Registry::select(const Operator& op, Inputs in, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  if (!name.empty()) {
    expect_known(op.name(), name);
  } else if (const auto chosen = chosen_.find(op.name()); chosen != chosen_.end()) {
    name = chosen->second;
  }
  const Algorithm& first = preferred(op, in, name);
  if (!name.empty()) return {&first, Choice::Reason::name};

  const auto tuned = tuning_.empty() ? tuning_.end() : tuning_.find(tuning_key(op, in));
  if (tuned != tuning_.end()) {
    for (const Algorithm* twin : with_twins(first, op, in)) {
      if (twin->name == tuned->second) return {twin, Choice::Reason::tuning};
    }
  }
  return {&first, Choice::Reason::preference};
}

Kernel Registry::prepare(const Operator& op, Inputs in, std::string_view name) const {
  const Choice choice = select(op, in, name);
  Kernel kernel = choice.algorithm->prepare(op, in);
  std::unique_lock lock(mutex_);
  const Watcher watcher = watcher_;
  lock.unlock();  // a watcher may make calls of its own
  return watcher ? watcher(choice, op, in, std::move(kernel)) : kernel;
}

Registry& registry() {
  static auto* shared = new Registry;  // other threads may still call through it at exit
  return *shared;
}

}  // namespace sprat
