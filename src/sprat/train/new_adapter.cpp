#include "sprat/train/new_adapter.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "sprat/base/error.h"

namespace sprat::train {
namespace {

bool is_named(const std::string& path, const std::string& ending) {
  return ("." + path).ends_with("." + ending);
}

// transformers holds a router as a bare matrix, which PEFT adapts in another layout.
bool is_router(const AdapterTarget& target) {
  return target.parts.front().matrix.module.ends_with(".mlp.gate");
}

AdapterTargets chosen_targets(AdapterTargets all, const std::vector<std::string>& endings,
                              const std::string& model) {
  std::erase_if(all, [](const auto& entry) {
    return is_router(entry.second) || entry.second.parts.front().matrix.module == "lm_head";
  });
  if (endings.empty()) return all;

  AdapterTargets chosen;
  for (const std::string& ending : endings) {
    std::set<std::string> names;
    bool found = false;
    for (const auto& [path, target] : all) {
      names.insert(path.substr(path.rfind('.') + 1));
      if (!is_named(path, ending)) continue;
      chosen[path] = target;
      found = true;
    }
    if (!found) {
      fail(Fault::argument, "{} has no module '{}' to adapt; choose from {}", model, ending,
           join(names));
    }
  }
  return chosen;
}

TensorView view_of_matrix(std::vector<float> values, int64_t rows) {
  const int64_t columns = std::ssize(values) / rows;
  return changed(view_of(std::move(values)), {rows, columns});
}

}  // namespace

Adapter new_adapter(const StoredWeights& dry_run, const Family& family,
                    const LoraOptions& options) {
  const AdapterTargets targets =
      chosen_targets(adapter_targets(dry_run.adaptable(), family, dry_run.spec()), options.targets,
                     dry_run.source());
  // The standard fixes what an engine gives, but not what a distribution makes of that.
  std::mt19937_64 engine(options.seed);
  Adapter adapter;
  for (const auto& [path, target] : targets) {
    const float bound = 1 / std::sqrt(static_cast<float>(target.inputs));
    std::vector<float> a(options.rank * target.inputs);
    for (float& value : a) value = bound * (static_cast<float>(engine() >> 40) * 0x1p-23F - 1);
    adapter.add(path, target, view_of_matrix(std::move(a), options.rank),
                view_of_matrix(std::vector<float>(target.outputs * options.rank), target.outputs),
                static_cast<float>(options.alpha / static_cast<double>(options.rank)));
  }
  return adapter;
}

}  // namespace sprat::train
