#pragma once

#include <map>
#include <mutex>

#include "sprat/backends/vulkan/launch.h"
#include "sprat/backends/vulkan/runtime/context.h"

namespace sprat::gpu {

/// Has the driver compile each shader at its first use, and keeps what it made in the cache
/// folder. Safe to use from any thread.
class Pipelines {
 public:
  explicit Pipelines(const Context& context);

  /// The variant for an Extra, if the card has that and the shader uses it.
  VkPipeline find(const Shader& shader);
  /// Writes the cache if something new is in it. A folder that cannot be written costs only time.
  void save();

 private:
  VkPipeline compile(const Shader& shader) const;

  const Context& context_;
  std::string path_;
  /// What the file holds of the driver's.
  std::string saved_;
  Owned<VkPipelineCache, vkDestroyPipelineCache> cache_;
  std::mutex mutex_;
  std::map<Shader, VkPipeline> compiled_;
  bool has_news_ = false;
};

}  // namespace sprat::gpu
