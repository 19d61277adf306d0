// The one header of the back ends that the rest of the library may include.
#pragma once

#include <string_view>

namespace sprat {

/// Adds the built-in algorithms to the shared registry. Calls after the first do nothing.
void register_builtins();

/// The instruction set that the CPU's kernels use, such as "avx2".
std::string_view cpu_instruction_set();

/// The bytes a second that the pool's threads can read from memory: the best of several ways of
/// reading. It takes a second or two, and half a gigabyte.
double measure_read_bandwidth();

}  // namespace sprat
