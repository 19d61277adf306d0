#include "sprat/backends/vulkan/runtime/commands.h"

#include <algorithm>
#include <cstring>

namespace sprat::gpu {
namespace {

// No card asks a uniform buffer's offsets to be multiples of more than 256.
static_assert(Arguments::most_bytes % 256 == 0);
constexpr size_t sheet_launches = 512;

constexpr VkPipelineStageFlags computing = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags copying = VK_PIPELINE_STAGE_TRANSFER_BIT;

constexpr VkDescriptorPoolSize one_uniform = {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
constexpr VkDescriptorPoolCreateInfo pool_of_one_set = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
    .maxSets = 1,
    .poolSizeCount = 1,
    .pPoolSizes = &one_uniform};

VkCommandPoolCreateInfo command_pool_info(const Adapter& adapter) {
  return {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
          .queueFamilyIndex = adapter.queue_family};
}

}  // namespace

Workshop::Workshop(const Adapter& adapter)
    : context(adapter), finding(Allocation::make(context, sizeof(Finding), MemoryUse::staging)) {
  std::memset(finding->mapped(), 0, sizeof(Finding));
}

Commands::Sheet::Sheet(const Context& context)
    : memory(
          Allocation::make(context, sheet_launches * Arguments::most_bytes, MemoryUse::arguments)),
      pool(context.device, vkCreateDescriptorPool, pool_of_one_set, "record its work") {
  const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                            *pool, 1, &context.arguments_layout};
  check(vkAllocateDescriptorSets(context.device, &info, &set), "record its work");
  const VkDescriptorBufferInfo stretch = {memory->buffer(), 0, Arguments::most_bytes};
  const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .descriptorCount = 1,
                                      .descriptorType = one_uniform.type,
                                      .pBufferInfo = &stretch};
  vkUpdateDescriptorSets(context.device, 1, &write, 0, nullptr);
}

Commands::Commands(Workshop& workshop)
    : workshop_(workshop),
      pool_(workshop.context.device, vkCreateCommandPool,
            command_pool_info(workshop.context.adapter), "record its work") {
  const VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = *pool_,
                                            .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(workshop.context.device, &info, &buffer_), "record its work");
}

void Commands::begin(VkCommandBufferUsageFlags usage) {
  check(vkResetCommandPool(workshop_.context.device, *pool_, 0), "record its work");
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = usage};
  check(vkBeginCommandBuffer(buffer_, &info), "record its work");
  launches_ = 0;
}

void Commands::dispatch(const Shader& shader, int groups, const Arguments& arguments) {
  const Context& context = workshop_.context;
  vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, workshop_.pipelines.find(shader));
  bind(arguments);
  await_earlier(computing, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
  const int64_t most = context.adapter.properties.limits.maxComputeWorkGroupCount[0];
  for (int64_t first = 0; first < groups; first += most) {
    const Launch launch = {workshop_.finding->address(), static_cast<int32_t>(first)};
    vkCmdPushConstants(buffer_, context.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof launch,
                       &launch);
    vkCmdDispatch(buffer_, std::min(most, groups - first), 1, 1);
  }
}

void Commands::bind(const Arguments& arguments) {
  if (launches_ == sheets_.size() * sheet_launches) sheets_.emplace_back(workshop_.context);
  const Sheet& sheet = sheets_[launches_ / sheet_launches];
  const uint32_t offset = launches_++ % sheet_launches * Arguments::most_bytes;
  std::ranges::copy(arguments.bytes(), sheet.memory->mapped() + offset);
  vkCmdBindDescriptorSets(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, workshop_.context.layout, 0, 1,
                          &sheet.set, 1, &offset);
}

void Commands::copy(Place target, Place source, int64_t bytes) {
  await_earlier(copying, VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
  const VkBufferCopy region = {static_cast<VkDeviceSize>(source.offset),
                               static_cast<VkDeviceSize>(target.offset),
                               static_cast<VkDeviceSize>(bytes)};
  vkCmdCopyBuffer(buffer_, source.buffer, target.buffer, 1, &region);
}

void Commands::end() {
  await_earlier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  check(vkEndCommandBuffer(buffer_), "record its work");
}

void Commands::await_earlier(VkPipelineStageFlags stage, VkAccessFlags access) {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                   VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                                   access};
  vkCmdPipelineBarrier(buffer_, computing | copying, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace sprat::gpu
