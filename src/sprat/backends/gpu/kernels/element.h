#pragma once

namespace sprat::gpu {

/// DType, for kernels, which include no header of the standard library but <cstdint> and <cmath>.
enum class Element { f32, f16, i32, i8, bf16 };

}  // namespace sprat::gpu
