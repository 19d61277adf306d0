#include "cli/device_arguments.h"

#include <algorithm>

#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cli {

DeviceArguments::DeviceArguments() : DeviceChoice(note) {}

Option DeviceArguments::device_option() {
  return {"--device", &asked_.name,
          "auto, cpu, cuda, rocm, sycl, vulkan or metal; :N picks one of several (default: auto)",
          "NAME"};
}

std::vector<Option> DeviceArguments::options() {
  return {device_option(),
          {"--gpu-layers", &asked_.layers,
           "Put only so many layers on the GPU (default: all, or with auto those that fit)", "N"},
          {"--cpu-experts", &asked_.cpu_experts, "Keep the routed experts on the CPU"}};
}

DeviceArguments DeviceArguments::without_split() const {
  DeviceArguments whole = *this;
  whole.asked_ = {.name = asked_.name};
  return whole;
}

std::string describe_device(const Device& device) {
  if (!device.is_host()) return formatted("{} ({})", device.name(), device.description());
  return formatted("cpu, {}, {}", counted(thread_count(), "thread"), cpu_instruction_set());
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
