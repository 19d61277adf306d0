#include "sprat/backends/vulkan/runtime/pipelines.h"

#include <filesystem>
#include <utility>

#include "sprat/backends/vulkan/runtime/spirv.h"
#include "sprat/base/atomic_file.h"
#include "sprat/base/digest.h"
#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/mapped_file.h"

namespace sprat::gpu {
namespace {

// A file is this line, with a digest of the rest, and then what the driver gave. Drivers have
// crashed on caches that were cut short.
std::string cache_heading(std::string_view data) {
  return formatted("sprat pipelines 1 {}\n", digest(data));
}

// Empty if there is no folder for it.
std::string cache_path(const VkPhysicalDeviceProperties& card) {
  if (cache_folder().empty()) return {};
  return formatted("{}/vulkan/{:04x}-{:04x}-{}", cache_folder(), card.vendorID, card.deviceID,
                   digest(std::as_bytes(std::span(card.pipelineCacheUUID))));
}

// Empty unless the file is there and whole.
std::string read_cache(const std::string& path) {
  try {
    const std::string file = read_file(path);
    std::string data = file.substr(file.find('\n') + 1);
    return file.starts_with(cache_heading(data)) ? data : std::string();
  } catch (const Error&) {
    return {};
  }
}

VkPipelineCacheCreateInfo cache_info(const std::string& data) {
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
          .initialDataSize = data.size(),
          .pInitialData = data.data()};
}

std::span<const uint32_t> words_for(const Adapter& adapter, std::string_view name) {
  std::span<const uint32_t> best;
  for (const Spirv& variant : built_shaders()) {
    if (variant.name == name && adapter.has(variant.extra)) best = variant.words;
  }
  if (best.empty()) fail(Fault::unsupported, "this build has no shader named {}", name);
  return best;
}

}  // namespace

Pipelines::Pipelines(const Context& context)
    : context_(context),
      path_(cache_path(context.adapter.properties)),
      saved_(read_cache(path_)),
      cache_(context.device, vkCreatePipelineCache, cache_info(saved_), "read its cache") {}

VkPipeline Pipelines::find(const Shader& shader) {
  const std::lock_guard lock(mutex_);
  if (const auto known = compiled_.find(shader); known != compiled_.end()) return known->second;
  has_news_ = true;
  return compiled_.emplace(shader, compile(shader)).first->second;
}

VkPipeline Pipelines::compile(const Shader& shader) const {
  const std::string action = formatted("compile the shader {}", shader.name);
  const std::span<const uint32_t> words = words_for(context_.adapter, shader.name);
  const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = words.size_bytes(),
                                         .pCode = words.data()};
  const Owned<VkShaderModule, vkDestroyShaderModule> module(context_.device, vkCreateShaderModule,
                                                            code, action);
  std::vector<int32_t> values = shader.constants;
  values.insert(values.begin(), shader.threads);
  std::vector<VkSpecializationMapEntry> entries(values.size());
  for (uint32_t id = 0; id < values.size(); ++id) entries[id] = {id, 4 * id, 4};
  const VkSpecializationInfo constants = {static_cast<uint32_t>(entries.size()), entries.data(),
                                          4 * values.size(), values.data()};
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = *module,
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = context_.layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(context_.device, *cache_, 1, &info, nullptr, &pipeline), action);
  return pipeline;
}

void Pipelines::save() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_news_, false) || path_.empty()) return;
  size_t bytes = 0;
  if (vkGetPipelineCacheData(context_.device, *cache_, &bytes, nullptr) != VK_SUCCESS) return;
  std::string data(bytes, '\0');
  if (vkGetPipelineCacheData(context_.device, *cache_, &bytes, data.data()) != VK_SUCCESS) return;
  data.resize(bytes);
  if (data == saved_) return;
  saved_ = data;
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  try {
    write_atomically(path_, cache_heading(data) + data);
  } catch (const Error&) {
    path_.clear();
  }
}

}  // namespace sprat::gpu
