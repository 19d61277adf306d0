// Kernels that pass once or twice over a row.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

inline void add_rows(const float* a, const float* b, float* sum, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes) {
    store_some(sum + i, load_some(a + i, count - i) + load_some(b + i, count - i), count - i);
  }
}

inline void add_to_row(float* x, const float* addend, int64_t count) {
  add_rows(x, addend, x, count);
}

inline Floats activated(Activation activation, Floats x) {
  // Both are x * sigmoid(u), since (1 + tanh(u / 2)) / 2 is sigmoid(u).
  constexpr float twice_root_two_over_pi = 1.59576912F;
  switch (activation) {
    case Activation::silu: return x / (1.0F + exp(-x));
    case Activation::gelu_tanh:
      return x / (1.0F + exp(-twice_root_two_over_pi * (x + 0.044715F * x * x * x)));
    default: return x;
  }
}

inline void activate_row(Activation activation, float* x, const float* factor, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes) {
    Floats value = activated(activation, load_some(x + i, count - i));
    if (factor != nullptr) value *= load_some(factor + i, count - i);
    store_some(x + i, value, count - i);
  }
}

inline void norm_row(const NormRow& row) {
  const int64_t width = row.width;
  if (row.addend != nullptr) add_rows(row.x, row.addend, row.sum, width);
  const float* x = row.addend != nullptr ? row.sum : row.x;
  const auto element = [&](int64_t i) { return load_some(x + i, width - i); };

  const float mean = row.centred ? sum_terms(width, element) / static_cast<float>(width) : 0;
  const float squares = sum_terms(width, [&](int64_t i) {
    const Floats deviation = keep_first(element(i) - mean, width - i, 0);
    return deviation * deviation;
  });
  const float scale = 1 / __builtin_sqrtf(squares / static_cast<float>(width) + row.epsilon);

  for (int64_t i = 0; i < width; i += lanes) {
    Floats value = (element(i) - mean) * scale * load_some(row.weight + i, width - i);
    if (row.bias != nullptr) value += load_some(row.bias + i, width - i);
    store_some(row.out + i, value, width - i);
  }
}

/// Calls `emit(index, vector, count)` for the elements of a head, turned by RoPE.
template <class Emit>
void emit_rotated(const float* head, const float* rotation, int64_t pairs, int64_t size,
                  Emit emit) {
  for (int64_t i = 0; i < pairs; i += lanes) {
    const int64_t count = smaller(lanes, pairs - i);
    const Floats cosine = load_some(rotation + i, count);
    const Floats sine = load_some(rotation + pairs + i, count);
    const Floats first = load_some(head + i, count);
    const Floats second = load_some(head + pairs + i, count);
    emit(i, first * cosine - second * sine, count);
    emit(pairs + i, second * cosine + first * sine, count);
  }
  for (int64_t i = 2 * pairs; i < size; i += lanes) {
    emit(i, load_some(head + i, size - i), smaller(lanes, size - i));
  }
}

inline void rotate_head(const float* head, const float* rotation, int64_t pairs, int64_t size,
                        float* out) {
  emit_rotated(head, rotation, pairs, size,
               [&](int64_t i, Floats value, int64_t count) { store_some(out + i, value, count); });
}

template <class Stored>
void store_head(const StoredHead& head) {
  auto* keys = static_cast<Stored*>(head.key_target);
  emit_rotated(head.key, head.rotation, head.pairs, head.size,
               [&](int64_t first, Floats value, int64_t count) {
                 Stored rounded[lanes];
                 store(rounded, value);
                 for (int i = 0; i < count; ++i) keys[(first + i) * page_positions] = rounded[i];
               });
  // A stored value is padded to whole registers.
  for (int64_t i = 0; i < head.size; i += lanes) {
    store(static_cast<Stored*>(head.value_target) + i, load_some(head.value + i, head.size - i));
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
