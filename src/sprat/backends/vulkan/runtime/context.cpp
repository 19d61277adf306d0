#include "sprat/backends/vulkan/runtime/context.h"

namespace sprat::gpu {
namespace {

VkDevice new_device(const Adapter& adapter) {
  Features features(adapter.has_dots);
  for (const auto& [enabled, name] : features.required()) *enabled = VK_TRUE;
  features.dots.shaderIntegerDotProduct = VK_TRUE;
  features.of_1_2.shaderFloat16 = adapter.has_halves ? VK_TRUE : VK_FALSE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &features.core,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(adapter.extensions.size()),
      .ppEnabledExtensionNames = adapter.extensions.data()};
  VkDevice device = nullptr;
  check(vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the card");
  return device;
}

}  // namespace

Context::Context(const Adapter& opened) : adapter(opened), device(new_device(opened)) {
  vkGetDeviceQueue(device, adapter.queue_family, 0, &queue);

  const VkDescriptorSetLayoutBinding arguments = {
      .descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
      .descriptorCount = 1,
      .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = 1,
      .pBindings = &arguments};
  check(vkCreateDescriptorSetLayout(device, &set, nullptr, &arguments_layout), "open the card");

  const VkPushConstantRange launch = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Launch)};
  const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .setLayoutCount = 1,
                                           .pSetLayouts = &arguments_layout,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &launch};
  check(vkCreatePipelineLayout(device, &info, nullptr, &layout), "open the card");
}

}  // namespace sprat::gpu
