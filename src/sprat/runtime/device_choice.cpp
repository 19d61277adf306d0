#include "sprat/runtime/device_choice.h"

#include <algorithm>

#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/generate/fitting.h"

namespace sprat {
namespace {

// As the flags that would ask for it.
std::string split_flags(const DecoderSpec& spec, const Placement& placement) {
  std::vector<std::string> flags;
  if (placement.cpu_experts) flags.emplace_back("--cpu-experts");
  if (placement.layers < std::ssize(spec.layers)) {
    flags.push_back(formatted("--gpu-layers {}", placement.layers));
  }
  return join(flags, " ");
}

}  // namespace

std::string DeviceChoice::name() const {
  return asked_.name.value_or(environment("SPRAT_DEVICE").value_or("auto"));
}

Device& DeviceChoice::open() const {
  if (device_ != nullptr) return *device_;
  try {
    device_ = &open_device(name(), asked_.turn);
  } catch (const Error& error) {
    fail(error.fault(), "{}{}", asked_.name ? "" : "SPRAT_DEVICE: ", error.what());
  }
  if (is_auto()) check_automatic_choice();
  if (device_->is_software()) {
    notice_(formatted("{} is a CPU that imitates a GPU, and suits only tests; see 'sprat devices'",
                      device_->name()));
  }
  if (device_->is_host() && asked_.layers.value_or(0) > 0) {
    notice_("--gpu-layers was not applied: the device is the CPU; see 'sprat devices'");
  }
  return *device_;
}

void DeviceChoice::check_automatic_choice() const {
  if (!device_->is_host()) {
    try {
      device_->free_bytes();  // a card's first use shows whether it can serve
    } catch (const Error& error) {
      settle_for_cpu(error.what());
    }
    return;
  }
  for (const DeviceKind kind : gpu_kinds) {
    if (!is_worth_surveying(kind) || !survey(kind).surprising) continue;
    notice_(formatted("Using the CPU, though there seems to be a card for {}: {}", name_of(kind),
                      survey(kind).problem));
  }
}

bool DeviceChoice::settle_for_cpu(std::string_view reason) const {
  if (open().is_host()) return true;
  if (!is_auto()) return false;
  notice_(formatted("Using the CPU, not {}: {}", device_->name(), reason));
  device_ = &host();
  return true;
}

Device& DeviceChoice::open_for(const std::string& model, FunctionRef<int64_t()> gpu_bytes) const {
  if (open().is_host()) return host();
  const int64_t needed = gpu_bytes();
  const int64_t free = open().free_bytes();
  const std::string shortage = formatted("{} needs {} on {}, and {} is free", model,
                                         human_bytes(needed), open().name(), human_bytes(free));
  if (needed > free && !settle_for_cpu(shortage)) {
    fail(Fault::resource, "{}; use --device cpu", shortage);
  }
  return open();
}

std::function<Placement(const StoredWeights&)> DeviceChoice::placer(
    const std::string& model, const EngineOptions& engine) const {
  return [=, this](const StoredWeights& dry_run) { return place(dry_run, model, engine); };
}

Placement DeviceChoice::place(const StoredWeights& dry_run, const std::string& model,
                              const EngineOptions& engine) const {
  const Placement wanted = {&open(), asked_.layers.value_or(max_layers), asked_.cpu_experts};
  const Device& device = wanted.of_output();
  if (device.is_host()) return {};
  if (engine.cache_type == CacheType::tq4) {
    if (settle_for_cpu("a tq4 cache runs only on the CPU")) return {};
    fail(Fault::argument,
         "a tq4 cache runs only on the CPU, not on {}; use --device cpu, or --kv q8_0",
         device.name());
  }
  const int64_t free = device.free_bytes();
  const GpuNeeds needs = gpu_needs(dry_run, engine, wanted);
  if (needs.total() <= free) return wanted;

  const std::string shortage = formatted(
      "{} needs {} on {} ({} of weights, {} of cache for {} tokens, {} to work in), and {} is free",
      model, human_bytes(needs.total()), device.name(), human_bytes(needs.weights),
      human_bytes(needs.cache), needs.context, human_bytes(needs.work), human_bytes(free));
  const Placement fitted = fit_placement(dry_run, engine, wanted, free);
  const std::string remedy =
      fitted.layers == 0 ? "--device cpu" : split_flags(dry_run.spec(), fitted);
  if (!is_auto() || asked_.layers) {
    fail(Fault::resource, "{}; use {}, or a smaller --context or --batch", shortage, remedy);
  }
  notice_(formatted("{}, so it runs as with {}", shortage, remedy));
  return fitted;
}

}  // namespace sprat
