// Eight neighbouring elements, which move 16 bytes at a time wherever their address allows.
#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {

inline constexpr int octet_size = 8;

/// Holds the bits as they are stored, so that several loads can be in flight before any is used.
template <class T>
struct Octet {
  static constexpr int chunk_count = octet_size * sizeof(T) / sizeof(Chunk);

  Chunk chunks[chunk_count];

  SPRAT_DEVICE float operator[](int i) const {
    if constexpr (sizeof(T) == 4) {
      return float_of_bits(chunks[i / 4].words[i % 4]);
    } else {
      return to_float(T{static_cast<uint16_t>(chunks[0].words[i / 2] >> i % 2 * 16)});
    }
  }

  SPRAT_DEVICE static Octet rounding(const float (&values)[octet_size]) {
    Octet octet;
    SPRAT_UNROLL
    for (int i = 0; i < 4 * chunk_count; ++i) {
      if constexpr (sizeof(T) == 4) {
        octet.chunks[i / 4].words[i % 4] = bits_of(values[i]);
      } else {
        octet.chunks[0].words[i] = pair_of<T>(values[2 * i], values[2 * i + 1]);
      }
    }
    return octet;
  }
};

/// Reads at most `count` elements, which may be none. The others are zeros.
template <class T>
SPRAT_DEVICE Octet<T> load_octet(const T* source, int64_t count = octet_size) {
  if (count >= octet_size && is_aligned(source)) return *reinterpret_cast<const Octet<T>*>(source);
  if (count <= 0) return {};
  float values[octet_size];
  SPRAT_UNROLL
  for (int i = 0; i < octet_size; ++i) values[i] = i < count ? to_float(source[i]) : 0;
  return Octet<T>::rounding(values);
}

/// Writes at most `count` elements to global memory, which may be none.
template <class T>
SPRAT_DEVICE void store_octet(T* target, const Octet<T>& octet, int64_t count = octet_size) {
  if (count >= octet_size && is_aligned(target)) {
    SPRAT_UNROLL
    for (int i = 0; i < Octet<T>::chunk_count; ++i)
      store_chunk(reinterpret_cast<Chunk*>(target) + i, octet.chunks[i]);
    return;
  }
  SPRAT_UNROLL
  for (int i = 0; i < octet_size; ++i) {
    if (i < count) target[i] = rounded<T>(octet[i]);
  }
}

/// On the host: calls `visit` with a value of the float type that `type` names.
template <class Visit>
void with_float_type(Element type, Visit visit) {
  if (type == Element::f16) return visit(Half());
  if (type == Element::bf16) return visit(BFloat());
  visit(float());
}

/// One element of a float type that is known only at run time.
SPRAT_DEVICE float load_element(const void* array, Element type, int64_t index) {
  if (type == Element::f16) return to_float(static_cast<const Half*>(array)[index]);
  if (type == Element::bf16) return to_float(static_cast<const BFloat*>(array)[index]);
  return static_cast<const float*>(array)[index];
}

SPRAT_DEVICE void store_element(void* array, Element type, int64_t index, float value) {
  if (type == Element::f16) static_cast<Half*>(array)[index] = rounded<Half>(value);
  if (type == Element::bf16) static_cast<BFloat*>(array)[index] = rounded<BFloat>(value);
  if (type == Element::f32) static_cast<float*>(array)[index] = value;
}

}  // namespace sprat::gpu
