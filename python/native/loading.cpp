// Finding models and their files, and the options of loading.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "sprat/base/utf8.h"
#include "sprat/io/hub/selection.h"
#include "sprat/io/model_files.h"
#include "sprat/runtime/model.h"

namespace sprat::python {
namespace {

// Unlike a string, it takes names that are not UTF-8.
using Path = std::filesystem::path;
using Notice = std::function<void(const std::string&)>;
using Progress = std::function<void(const std::string&, uint64_t, uint64_t)>;

Notice repairing(Notice notice) {
  return [notice = std::move(notice)](const std::string& line) { notice(repair_utf8(line)); };
}

void make_locator(LocateOptions* self, const std::string& model_type, bool offline, Notice notice,
                  Progress progress) {
  new (self) LocateOptions{.progress = std::move(progress), .notice = repairing(std::move(notice))};
  self->model_type = model_type;
  self->offline = offline;
}

std::map<std::string, uint64_t> file_sizes(const LocateOptions& options, const Path& name) {
  std::map<std::string, uint64_t> sizes;
  for (const ModelFile& file : list_model_files(name.native(), options)) {
    sizes[file.name] = file.bytes;
  }
  return sizes;
}

void make_options(ModelOptions* self, std::optional<std::string> quant,
                  std::optional<std::string> kv, std::optional<int64_t> context,
                  std::optional<std::string> device, std::optional<int64_t> gpu_layers,
                  bool cpu_experts, const std::optional<Path>& chat_template, int64_t parallel,
                  bool mapped, bool locked, Notice notice, Progress progress,
                  const std::optional<Path>& lora) {
  ModelOptions& options = *new (self) ModelOptions;
  options.quant = std::move(quant);
  options.kv = std::move(kv);
  options.context = context;
  options.device = {std::move(device), gpu_layers, cpu_experts};
  if (chat_template) options.chat_template = chat_template->native();
  options.parallel = parallel;
  if (lora) options.weights.adapters = {lora->native()};
  options.weights.mapped = mapped;
  options.weights.locked = locked;
  options.weights.notice = repairing(std::move(notice));
  options.weights.progress = [progress = std::move(progress)](uint64_t done, uint64_t total) {
    progress("the weights to be mapped", done, total);
  };
}

}  // namespace

void bind_loading(nb::module_& module) {
  using namespace nb::literals;
  module.def("model_files", hub::gguf_models).def("whole_weights", hub::whole_weights);
  module.def("is_quantiser_file", hub::is_quantiser_file);
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def_prop_ro("path", [](const Checkpoint& self) { return Path(self.location().path); })
      .def_prop_ro("architecture", &Checkpoint::architecture)
      .def_prop_ro("context",
                   [](const Checkpoint& self) { return describe_decoder(self.config()).context; });

  nb::class_<LocateOptions>(module, "Locator")
      .def("__init__", make_locator)
      .def("file_sizes", file_sizes, WithoutGil())
      .def(
          "fetch_file",
          [](const LocateOptions& self, const Path& name, const std::string& file) {
            return Path(fetch_model_file(name.native(), file, self));
          },
          WithoutGil())
      .def(
          "locate",
          [](const LocateOptions& self, const Path& name) {
            return Path(locate_model(name.native(), self).path);
          },
          WithoutGil())
      .def(
          "open",
          [](const LocateOptions& self, const Path& name) { return open_any_model(name, self); },
          WithoutGil());

  nb::class_<ModelOptions>(module, "ModelOptions")
      .def("__init__", make_options, "quant"_a.none(), "kv"_a.none(), "context"_a.none(),
           "device"_a.none(), "gpu_layers"_a.none(), "cpu_experts"_a, "template"_a.none(),
           "parallel"_a, "mapped"_a, "mlock"_a, "notice"_a, "progress"_a, "lora"_a = nb::none())
      .def("check", &ModelOptions::check, WithoutGil());
}

}  // namespace sprat::python
