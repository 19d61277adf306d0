#include "cli/device_arguments.h"

#include <algorithm>

#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/generate/fitting.h"

namespace sprat::cli {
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
  return name_.value_or(environment("SPRAT_DEVICE").value_or("auto"));
}

Device& DeviceArguments::open() const {
  if (device_ != nullptr) return *device_;
  try {
    device_ = &open_device(name());
  } catch (const Error& error) {
    fail(error.fault(), "{}{}", name_ ? "" : "SPRAT_DEVICE: ", error.what());
  }
  if (is_auto()) check_automatic_choice();
  if (device_->is_host() && layers_.value_or(0) > 0) {
    note("--gpu-layers was not applied: the device is the CPU; see 'sprat devices'");
  }
  return *device_;
}

void DeviceArguments::check_automatic_choice() const {
  if (!device_->is_host()) {
    try {
      device_->free_bytes();  // a card's first use shows whether it can serve
    } catch (const Error& error) {
      settle_for_cpu(error.what());
    }
    return;
  }
  for (const DeviceKind kind : gpu_kinds) {
    if (!survey(kind).surprising) continue;
    note(formatted("Using the CPU, though there seems to be a card for {}: {}", name_of(kind),
                   survey(kind).problem));
  }
}

bool DeviceArguments::settle_for_cpu(std::string_view reason) const {
  if (open().is_host()) return true;
  if (!is_auto()) return false;
  note(formatted("Using the CPU, not {}: {}", device_->name(), reason));
  device_ = &host();
  return true;
}

Device& DeviceArguments::open_for(const std::string& model,
                                  FunctionRef<int64_t()> gpu_bytes) const {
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
  std::string device = describe_device(placement.of_output());
  if (!placement.is_split(decoder.spec())) return device;
  const int64_t layers = std::ssize(decoder.spec().layers);
  const bool lacks_experts = placement.cpu_experts && decoder.spec().find_experts() != nullptr;
  return formatted("{} of {} layers{} ({}) on {}, and the rest on {}",
                   std::min(placement.layers, layers), layers,
                   lacks_experts ? " without their experts" : "", human_bytes(shares.gpu), device,
                   describe_device(host()));
}

}  // namespace sprat::cli
