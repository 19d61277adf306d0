// Finds the cards that Vulkan's drivers offer, and what each can do.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <string_view>
#include <vector>

namespace sprat::gpu {

/// Throws "vulkan cannot ACTION: REASON" unless the result is a success.
void check(VkResult result, std::string_view action);

/// Whether the drivers were started before a fork. Their threads are then gone, and what they hold
/// is still the parent's, so nothing of theirs may be used or freed.
bool is_forked_child();
void expect_no_fork();

/// Every card must have so much shared memory, and workgroups so large.
inline constexpr int least_shared_bytes = 32 << 10;
inline constexpr int least_threads = 256;

/// What a shader has a second variant for.
enum class Extra { none, dots, halves };

/// A chain of Vulkan's structures, which therefore stays where it is made.
struct Features {
  /// `with_dots` says whether the driver knows the extension for integer dot products.
  explicit Features(bool with_dots);
  Features(const Features&) = delete;

  /// Each that all shaders may use, and its name.
  std::vector<std::pair<VkBool32*, std::string_view>> required();

  VkPhysicalDeviceFeatures2 core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features of_1_1 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features of_1_2 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR dots = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR};
};

/// A card that has not been opened.
struct Adapter {
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  /// Those that it has and that we use.
  std::vector<const char*> extensions;
  uint32_t queue_family;
  uint32_t subgroup_size;
  int64_t largest_allocation;
  bool has_dots;
  bool has_halves;

  bool has(std::string_view extension) const;
  bool has(Extra extra) const;
};

struct Adapters {
  /// Discrete cards come first, and those that a CPU imitates last.
  std::vector<Adapter> usable;
  /// Why there are none, or else what a card that was left out lacks.
  std::string problem;
};

Adapters find_adapters();

}  // namespace sprat::gpu
