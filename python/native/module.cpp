#include <nanobind/stl/string.h>
#include <unistd.h>

#include "bindings.h"
#include "sprat/base/utf8.h"
#include "sprat/sprat.h"

namespace sprat::python {
namespace {

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// would abort the process in the first noexcept frame. Such a thread waits for the exit instead.
[[gnu::noinline]] void take_gil(PyThreadState* state) {
  struct Parking {
    bool is_unwinding = true;
    ~Parking() {
      while (is_unwinding) pause();
    }
  } parking;
  PyEval_RestoreThread(state);
  parking.is_unwinding = false;
}

void translate(const std::exception_ptr& failure, void*) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const nb::object classes = nb::module_::import_("sprat._errors").attr("BY_FAULT");
    const nb::object kind = classes[static_cast<int>(error.fault())];
    PyErr_SetString(kind.ptr(), repair_utf8(error.what()).c_str());
  }
}

}  // namespace

Unlocked::~Unlocked() { take_gil(state_); }

Floats to_numpy(std::vector<float> values) {
  auto held = std::make_unique<std::vector<float>>(std::move(values));
  float* elements = held->data();
  const size_t count = held->size();
  return Floats(elements, {count}, owning(std::move(held)));
}

}  // namespace sprat::python

NB_MODULE(_native, module) {
  using namespace sprat::python;
  // Objects that a daemon thread holds at exit are no news to anybody.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", &sprat::version);
  module.def("thread_count", &sprat::thread_count);
  module.def("set_thread_count", &sprat::set_thread_count, WithoutGil());
  bind_loading(module);
  bind_tickets(module);
  bind_model(module);
  bind_tensors(module);
  bind_operators(module);
  bind_images(module);
  bind_guest(module);
  bind_modules(module);
}
