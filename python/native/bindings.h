// The extension module sprat._native. It is private: the Python code beside it checks types, and
// gives everything its public face. sprat/_native.pyi lists what is here.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

namespace sprat::python {

namespace nb = nanobind;

/// Releases the GIL while it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

using WithoutGil = nb::call_guard<Unlocked>;

/// A capsule that owns the value.
template <class T>
nb::capsule owning(std::unique_ptr<T> value) {
  return {value.release(), [](void* held) noexcept { delete static_cast<T*>(held); }};
}

using Extents = std::vector<int64_t>;
using Floats = nb::ndarray<nb::numpy, float>;

/// One dimension, without a copy.
Floats to_numpy(std::vector<float> values);

void bind_loading(nb::module_& module);
void bind_model(nb::module_& module);
void bind_tickets(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_images(nb::module_& module);
void bind_guest(nb::module_& module);
/// These hold the GIL, which keeps two threads from adding to one gradient at once.
void bind_tensors(nb::module_& module);
void bind_modules(nb::module_& module);

}  // namespace sprat::python
