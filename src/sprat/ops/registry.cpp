#include "sprat/ops/registry.h"

#include <algorithm>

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
  for (const auto& algorithm : algorithms_) {
    if (algorithm->op == op) names.push_back(algorithm->name);
  }
  if (names.empty()) fail(Fault::argument, "there is no operator named {}", op);
  if (name && std::ranges::find(names, *name) == names.end()) {
    fail(Fault::argument, "{} has no algorithm named {}; choose from {}", op, *name, join(names));
  }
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

const Algorithm& Registry::select(const Operator& op, Inputs in, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const Device& device = in.front().device();
  if (!name.empty()) {
    expect_known(op.name(), name);
  } else if (const auto chosen = chosen_.find(op.name()); chosen != chosen_.end()) {
    name = chosen->second;
  }
  std::string objections;
  for (auto entry = algorithms_.rbegin(); entry != algorithms_.rend(); ++entry) {
    const Algorithm& algorithm = **entry;
    if (algorithm.op != op.name() || algorithm.device != device.kind()) continue;
    if (!name.empty() && name != algorithm.name) continue;
    const Objection objection = algorithm.objection ? algorithm.objection(op, in) : std::nullopt;
    if (!objection) return algorithm;
    objections += formatted("; {}: {}", algorithm.name, *objection);
  }
  fail(Fault::unsupported, "no algorithm can run {} on {}{}", op.name(), device.name(), objections);
}

Registry& registry() {
  static auto* shared = new Registry;  // other threads may still call through it at exit
  return *shared;
}

}  // namespace sprat
