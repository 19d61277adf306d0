#include "sprat/ops/trials/tuner.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/ops/trials/check.h"
#include "sprat/ops/trials/outcome.h"
#include "sprat/ops/trials/timing.h"

namespace sprat {
namespace {

// A smaller gain is as likely to be noise.
constexpr double least_gain = 1.03;

Example borrowed_example(const Operator& op, Inputs in) {
  Example example = {.op = {std::shared_ptr<void>(), &op}};
  for (const Operand& input : in) {
    if (input.is_weight()) {
      example.inputs.emplace_back(input.weight());
    } else {
      example.inputs.emplace_back(input.is_tensor() ? input.tensor() : Tensor());
    }
  }
  return example;
}

}  // namespace

void Tuner::tune(const Example& example) {
  const std::vector<Operand> in = example.operands();
  const std::vector<const Algorithm*> twins = registry().interchangeable(*example.op, in);
  const std::string key = tuning_key(*example.op, in);
  if (twins.size() < 2 || !found_.emplace(key, twins.front()->name).second) return;

  check(twins, example);
  const std::vector<double> seconds = time_algorithms(twins, example);
  size_t best = std::ranges::min_element(seconds) - seconds.begin();
  if (seconds[best] * least_gain > seconds.front()) best = 0;
  found_[key] = twins[best]->name;
  listener_(example, {twins[best], seconds[best], seconds.front()});
}

void Tuner::tune_calls_of(FunctionRef<void()> work) {
  struct Watch {
    ~Watch() { registry().watch({}); }
  } const watch;
  registry().watch([this](const Choice&, const Operator& op, Inputs in, Kernel kernel) {
    tune(borrowed_example(op, in));
    return kernel;
  });
  work();
}

void Tuner::check(std::span<const Algorithm* const> twins, const Example& example) {
  for (const Algorithm* twin : twins) {
    if (!checked_.insert(twin).second) continue;
    const CheckReport report =
        check_algorithm(*twin, registry().algorithms(), example.operands().front().device());
    if (!report.faults.empty()) {
      fail(Fault::numeric, "{}={} is wrong: {}", twin->op, twin->name, report.faults.front());
    }
  }
  const Outcome preferred = run_example(twins.front(), example);
  for (const Algorithm* twin : twins.subspan(1)) {
    if (same_bits(run_example(twin, example), preferred)) continue;
    fail(Fault::numeric, "{}={} and {} promise the same bits, but differ given {}", twin->op,
         twin->name, twins.front()->name, example.text());
  }
}

}  // namespace sprat
