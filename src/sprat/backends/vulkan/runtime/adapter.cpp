#include "sprat/backends/vulkan/runtime/adapter.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "sprat/base/error.h"

namespace sprat::gpu {
namespace {

// MoltenVK refuses a device without it, and the headers name it only among their betas.
constexpr const char* portability_subset = "VK_KHR_portability_subset";

bool was_forked = false;

std::string reason_of(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the card is out of memory";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED: return "no driver finds a card that it can start";
    case VK_ERROR_LAYER_NOT_PRESENT: return "a layer that the environment names is not installed";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost, as when a driver resets a card whose work takes too long; "
             "start again, with a smaller --batch or with --device cpu";
    default: return formatted("the driver gave error {}", static_cast<int>(result));
  }
}

// For the calls that give a count first, and then that many items.
template <class Item, class List>
std::vector<Item> listed(List list) {
  uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count);
  list(&count, items.data());
  items.resize(count);
  return items;
}

bool names(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions,
                             [&](const auto& offered) { return offered.extensionName == name; });
}

// It is never destroyed.
VkInstance new_instance() {
  pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
#ifdef __APPLE__
  // Some releases of MoltenVK otherwise drop infinities, whatever a shader asks.
  setenv("MVK_CONFIG_FAST_MATH_ENABLED", "0", 0);
#endif
  const char* portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  const auto offered = listed<VkExtensionProperties>([](uint32_t* count, auto items) {
    vkEnumerateInstanceExtensionProperties(nullptr, count, items);
  });
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pApplicationName = "sprat",
                                         .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  if (names(offered, portability)) {  // or MoltenVK stays hidden
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance instance = nullptr;
  check(vkCreateInstance(&info, nullptr, &instance), "start");
  return instance;
}

std::vector<const char*> useful_extensions(VkPhysicalDevice handle) {
  const auto offered = listed<VkExtensionProperties>([&](uint32_t* count, auto items) {
    vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
  });
  std::vector<const char*> useful = {portability_subset, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
                                     VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME};
  std::erase_if(useful, [&](const char* name) { return !names(offered, name); });
  return useful;
}

void require(const Adapter& adapter, bool present, std::string_view what) {
  if (!present) fail(Fault::unsupported, "{} lacks {}", adapter.properties.deviceName, what);
}

void read_features(Adapter& adapter) {
  Features features(adapter.has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME));
  vkGetPhysicalDeviceFeatures2(adapter.handle, &features.core);
  for (const auto& [present, name] : features.required()) require(adapter, *present != 0, name);
  const bool plain = environment("SPRAT_VULKAN_PLAIN") == "1";
  adapter.has_dots = !plain && features.dots.shaderIntegerDotProduct != 0;
  adapter.has_halves = !plain && features.of_1_2.shaderFloat16 != 0;
}

void read_limits(Adapter& adapter) {
  VkPhysicalDeviceVulkan12Properties of_1_2 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties of_1_1 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &of_1_2};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &of_1_1};
  vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  require(adapter, limits.maxComputeSharedMemorySize >= least_shared_bytes,
          "32 KiB of shared memory");
  require(adapter, limits.maxComputeWorkGroupSize[0] >= least_threads, "workgroups of 256");
  require(adapter, (of_1_1.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0,
          "subgroup arithmetic");
  require(adapter, of_1_2.shaderSignedZeroInfNanPreserveFloat32 != 0, "infinities and NaNs");
  adapter.subgroup_size = of_1_1.subgroupSize;
  // An index into an array has 32 bits.
  adapter.largest_allocation =
      static_cast<int64_t>(std::min(of_1_1.maxMemoryAllocationSize, VkDeviceSize{1} << 32));
}

// One that does no graphics is best, because it leaves the screen alone.
void choose_queue_family(Adapter& adapter) {
  const auto families = listed<VkQueueFamilyProperties>([&](uint32_t* count, auto items) {
    vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
  });
  const auto merit = [](const VkQueueFamilyProperties& family) {
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
    return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 ? 2 : 1;
  };
  const auto best = std::ranges::max_element(families, {}, merit);
  require(adapter, best != families.end() && merit(*best) > 0, "a queue that computes");
  adapter.queue_family = best - families.begin();
}

// Throws what the card lacks.
Adapter adapter_of(VkPhysicalDevice handle) {
  Adapter adapter = {.handle = handle, .extensions = useful_extensions(handle)};
  vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  require(adapter, adapter.properties.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
  read_features(adapter);
  read_limits(adapter);
  choose_queue_family(adapter);
  return adapter;
}

int rank_of(const Adapter& adapter) {
  const VkPhysicalDeviceType type = adapter.properties.deviceType;
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 1;
}

}  // namespace

void check(VkResult result, std::string_view action) {
  if (result < 0) fail(Fault::resource, "vulkan cannot {}: {}", action, reason_of(result));
}

bool is_forked_child() { return was_forked; }

void expect_no_fork() {
  if (!was_forked) return;
  fail(Fault::unsupported, "vulkan was started before a fork; spawn the process instead");
}

Features::Features(bool with_dots) {
  core.pNext = &of_1_1;
  of_1_1.pNext = &of_1_2;
  if (with_dots) of_1_2.pNext = &dots;
}

std::vector<std::pair<VkBool32*, std::string_view>> Features::required() {
  return {{&core.features.shaderInt64, "shaderInt64"},
          {&of_1_1.storageBuffer16BitAccess, "storageBuffer16BitAccess"},
          {&of_1_2.storageBuffer8BitAccess, "storageBuffer8BitAccess"},
          {&of_1_2.uniformBufferStandardLayout, "uniformBufferStandardLayout"},
          {&of_1_2.bufferDeviceAddress, "bufferDeviceAddress"}};
}

bool Adapter::has(std::string_view extension) const {
  return std::ranges::any_of(extensions, [&](const char* name) { return name == extension; });
}

bool Adapter::has(Extra extra) const {
  return extra == Extra::none || (extra == Extra::dots ? has_dots : has_halves);
}

Adapters find_adapters() {
  std::vector<VkPhysicalDevice> handles;
  try {
    VkInstance instance = new_instance();
    handles = listed<VkPhysicalDevice>([&](uint32_t* count, auto items) {
      check(vkEnumeratePhysicalDevices(instance, count, items), "list the cards");
    });
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
  Adapters found = {.problem = handles.empty() ? "no driver offers a card" : ""};
  for (VkPhysicalDevice handle : handles) {
    try {
      found.usable.push_back(adapter_of(handle));
    } catch (const Error& error) {
      found.problem = error.what();
    }
  }
  std::ranges::stable_sort(found.usable, {}, rank_of);
  return found;
}

}  // namespace sprat::gpu
