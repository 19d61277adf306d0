#include "cli/device_arguments.h"

#include <algorithm>
#include <cstdlib>

#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/generate/fitting.h"

namespace sprat::cli {
namespace {

void note_unusable_cards() {
  for (const DeviceKind kind : gpu_kinds) {
    if (!survey(kind).surprising) continue;
    note(formatted("Using the CPU, though there seems to be a card for {}: {}", name_of(kind),
                   survey(kind).problem));
  }
}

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

Option DeviceArguments::device_option() {
  return {"--device", &name_,
          "auto, cpu, cuda, rocm or sycl, with :N for one of several (default: auto)", "NAME"};
}

std::vector<Option> DeviceArguments::options() {
  return {device_option(),
          {"--gpu-layers", &layers_,
           "Put only so many layers on the GPU (default: all, or with auto those that fit)", "N"},
          {"--cpu-experts", &cpu_experts_, "Keep the routed experts on the CPU"}};
}

DeviceArguments DeviceArguments::without_split() const {
  DeviceArguments whole;
  whole.name_ = name_;
  whole.device_ = device_;
  return whole;
}

std::string DeviceArguments::name() const {
  const char* preset = std::getenv("SPRAT_DEVICE");
  return name_.value_or(preset != nullptr && *preset != '\0' ? preset : "auto");
}

Device& DeviceArguments::open() const {
  if (device_ != nullptr) return *device_;
  try {
    device_ = &open_device(name());
  } catch (const Error& error) {
    fail(error.fault(), "{}{}", name_ ? "" : "SPRAT_DEVICE: ", error.what());
  }
  if (!device_->is_host()) return *device_;
  if (is_auto()) note_unusable_cards();
  if (layers_.value_or(0) > 0) note("--gpu-layers was not applied: the device is the CPU");
  return *device_;
}

std::function<Placement(const StoredWeights&)> DeviceArguments::placer(
    const std::string& model, const EngineOptions& engine) const {
  return [=, this](const StoredWeights& dry_run) { return place(dry_run, model, engine); };
}

Placement DeviceArguments::place(const StoredWeights& dry_run, const std::string& model,
                                 const EngineOptions& engine) const {
  const Placement wanted = {&open(), layers_.value_or(max_layers), cpu_experts_};
  const Device& device = wanted.of_output();
  if (device.is_host()) return {};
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
  if (!is_auto() || layers_) {
    fail(Fault::resource, "{}; use {}, or a smaller --context or --batch", shortage, remedy);
  }
  note(formatted("{}, so it runs as with {}", shortage, remedy));
  return fitted;
}

std::string describe_device(const Device& device) {
  if (!device.is_host()) return formatted("{} ({})", device.name(), device.description());
  return formatted("cpu, {} thread{}, {}", thread_count(), thread_count() == 1 ? "" : "s",
                   cpu_instruction_set());
}

std::string describe_placement(const Decoder& decoder, const WeightShares& shares) {
  const Placement& placement = decoder.placement();
  const std::string device = describe_device(placement.of_output());
  if (!placement.is_split(decoder.spec())) return device;
  const int64_t layers = std::ssize(decoder.spec().layers);
  const bool lacks_experts = placement.cpu_experts && decoder.spec().find_experts() != nullptr;
  return formatted("{} of {} layers{} ({}) on {}, and the rest on {}",
                   std::min(placement.layers, layers), layers,
                   lacks_experts ? " without their experts" : "", human_bytes(shares.gpu), device,
                   describe_device(host()));
}

}  // namespace sprat::cli
