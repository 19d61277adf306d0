// Registers of f32 or of f64 under one name, for the kernels that take either.
#pragma once

#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

using Doubles [[gnu::vector_size(sizeof(Floats))]] = double;

inline Doubles splat(double value) { return value - Doubles{}; }
inline Doubles load(const double* address) { return read<Doubles>(address); }
inline void store(double* address, Doubles value) { write(address, value); }
/// It rounds twice, on every CPU.
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return a * b + c; }

template <class T>
using Register = decltype(splat(T{}));

template <class T>
inline constexpr int lanes_of = sizeof(Floats) / sizeof(T);

/// Reads and writes whole registers.
struct WholeRun {
  template <class T>
  Register<T> get(const T* address) const {
    return load(address);
  }
  template <class T>
  void put(T* address, Register<T> value) const {
    store(address, value);
  }
};

/// Reads and writes the first lanes alone.
struct ShortRun {
  int64_t count;

  template <class T>
  [[gnu::noinline]] Register<T> get(const T* address) const {
    T run[lanes_of<T>] = {};
    __builtin_memcpy(run, address, count * sizeof(T));
    return load(run);
  }
  template <class T>
  [[gnu::noinline]] void put(T* address, Register<T> value) const {
    __builtin_memcpy(address, &value, count * sizeof(T));
  }
};

/// Calls `step(at, run)` for each register's worth of `count` elements.
template <class T, class Step>
[[gnu::always_inline]] inline void for_each_register(int64_t count, Step step) {
  int64_t at = 0;
  for (; at + lanes_of<T> <= count; at += lanes_of<T>) step(at, WholeRun());
  if (at < count) step(at, ShortRun{count - at});
}

}  // namespace sprat::cpu::SPRAT_ISA
