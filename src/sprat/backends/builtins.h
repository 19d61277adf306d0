// The one header of the back ends that the rest of the library may include.
#pragma once

#include <string_view>

namespace sprat {

/// Adds the built-in algorithms to the shared registry. Calls after the first do nothing.
void register_builtins();

/// The instruction set that the CPU's kernels use, such as "avx2".
std::string_view cpu_instruction_set();

}  // namespace sprat
