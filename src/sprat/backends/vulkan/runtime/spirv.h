#pragma once

#include <span>

#include "sprat/backends/vulkan/runtime/adapter.h"

namespace sprat::gpu {

struct Spirv {
  std::string_view name;
  Extra extra;
  std::span<const uint32_t> words;
};

/// Written by the build. A shader's plain variant comes before its other.
std::span<const Spirv> built_shaders();

}  // namespace sprat::gpu
