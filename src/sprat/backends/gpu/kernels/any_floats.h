// Octets of a float type that is known only at run time, so that one kernel serves every type.
#pragma once

#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {

template <class To, class From>
SPRAT_DEVICE Octet<To> converted(const Octet<From>& octet) {
  float values[octet_size];
  SPRAT_UNROLL
  for (int i = 0; i < octet_size; ++i) values[i] = octet[i];
  return Octet<To>::rounding(values);
}

/// As load_octet(), from `index` on.
SPRAT_DEVICE Octet<float> load_floats(const void* array, Element type, int64_t index,
                                      int64_t count) {
  const auto load = [&](const auto* typed) {
    return converted<float>(load_octet(typed + index, count));
  };
  if (type == Element::f16) return load(static_cast<const Half*>(array));
  if (type == Element::bf16) return load(static_cast<const BFloat*>(array));
  return load(static_cast<const float*>(array));
}

/// As store_octet(), from `index` on.
SPRAT_DEVICE void store_floats(void* array, Element type, int64_t index, const Octet<float>& octet,
                               int64_t count) {
  if (type == Element::f16) {
    store_octet(static_cast<Half*>(array) + index, converted<Half>(octet), count);
  } else if (type == Element::bf16) {
    store_octet(static_cast<BFloat*>(array) + index, converted<BFloat>(octet), count);
  } else {
    store_octet(static_cast<float*>(array) + index, octet, count);
  }
}

}  // namespace sprat::gpu
