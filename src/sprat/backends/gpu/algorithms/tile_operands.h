// What the algorithms on matrix units ask of a card and of their 16-bit operands.
#pragma once

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/base/error.h"

namespace sprat::gpu {

/// So many 16-bit floats are copied at once.
inline constexpr int64_t chunk_halves = 8;

/// Whether every row along the last dimension is contiguous, and is whole, aligned chunks.
inline bool has_whole_chunks(const Tensor& tensor) {
  const size_t last = tensor.shape().rank() - 1;
  auto lengths = tensor.shape()[last] | reinterpret_cast<intptr_t>(tensor.data<void>()) / 2;
  for (size_t i = 0; i < last; ++i) lengths |= tensor.stride(i);
  return tensor.stride(last) == 1 && lengths % chunk_halves == 0;
}

inline bool has_matrix_units(const Operator&, Inputs in) {
  return device_of(in).card().has_matrix_units;
}

inline Objection lack_of_shared_memory(Inputs in, int bytes) {
  const int most = device_of(in).card().shared_bytes;
  if (bytes <= most) return {};
  return formatted("it needs {} bytes of shared memory, and the card has {}", bytes, most);
}

}  // namespace sprat::gpu
