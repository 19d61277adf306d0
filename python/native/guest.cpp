// What sprat needs as a guest in another library: its threads or its stream, and a view of the
// registry.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <optional>

#include "bindings.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/borrowed_threads.h"
#include "sprat/ops/plugins/loader.h"
#include "sprat/ops/trials/check.h"
#include "sprat/ops/trials/profile.h"

namespace sprat::python {
namespace {

// These end with their `with` block, and not when Python collects them.
template <class Scope, class... Arguments>
void bind_scope(nb::module_& module, const char* name) {
  nb::class_<Scope>(module, name)
      .def(nb::init<Arguments...>())
      .def("__enter__", [](Scope&) {})
      .def("__exit__", [](Scope& scope, const nb::args&) { scope.end(); });
}

struct OnThreads {
  OnThreads(uintptr_t parallel, uintptr_t thread_number, int count) {
    register_builtins();
    if (parallel == 0) return;
    threads.emplace(OpenMp{std::bit_cast<decltype(OpenMp::parallel)>(parallel),
                           std::bit_cast<decltype(OpenMp::thread_number)>(thread_number)},
                    count);
  }
  void end() { threads.reset(); }

  std::optional<BorrowedThreads> threads;
};

struct OnStream {
  OnStream(std::string_view name, uintptr_t handle)
      : device(open_device(name)), stream(std::bit_cast<void*>(handle)) {
    device.follow_stream(stream);
  }
  void end() const { device.precede_stream(stream); }

  Device& device;
  void* stream;
};

// The preferred one comes first, and each says whether it is a plug-in's.
auto offered_algorithms(std::string_view op, std::string_view device) {
  register_builtins();
  const DeviceKind kind = open_device(device).kind();
  std::vector<std::pair<std::string, bool>> all;
  for (const Algorithm* algorithm : registry().algorithms()) {
    if (algorithm->op != op || algorithm->device != kind) continue;
    all.emplace(all.begin(), algorithm->name, !algorithm->plugin.empty());
  }
  return all;
}

// The operators and algorithms that `work` ran, the longest first.
auto algorithms_run_by(const nb::callable& work) {
  Profile profile;
  work();
  std::vector<std::pair<std::string, std::string>> all;
  for (const Profile::Entry& entry : profile.take()) {
    all.emplace_back(entry.choice.algorithm->op, entry.choice.algorithm->name);
  }
  return all;
}

void load_plugin(const std::string& path) {
  register_builtins();
  add_plugin(path);
}

}  // namespace

void bind_guest(nb::module_& module) {
  bind_scope<OnThreads, uintptr_t, uintptr_t, int>(module, "OnThreads");
  bind_scope<OnStream, std::string_view, uintptr_t>(module, "OnStream");
  module.def("offered_algorithms", offered_algorithms)
      .def("is_available",
           [](std::string_view op, std::string_view name, std::string_view device) {
             return is_available(op, name, open_device(device));
           })
      .def("is_software", [](std::string_view device) { return open_device(device).is_software(); })
      .def("algorithms_run_by", algorithms_run_by)
      .def("load_plugin", load_plugin)
      .def("read_tuning", [] { return read_tuning(cpu_instruction_set()); })
      .def("store_tuning",
           [](Tuning found) { store_tuning(cpu_instruction_set(), std::move(found)); });
}

}  // namespace sprat::python
