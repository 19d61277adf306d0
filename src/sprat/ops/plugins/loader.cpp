#include "sprat/ops/plugins/loader.h"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/system.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/plugins/plugin_call.h"
#include "sprat/ops/registry.h"

namespace sprat {
namespace {

constexpr uint32_t known_flags =
    SPRAT_BATCH_INVARIANT | SPRAT_ROUNDS_ACTIVATIONS | SPRAT_TAKES_STRIDES;

void* open_library(const std::string& path) {
  const LibraryFile file = examine_library(MappedFile(path).text());
  if (file == LibraryFile::foreign) {
    fail(Fault::file, "{} is not a plug-in: it is no shared library; build one with -shared", path);
  }
  // The dynamic loader would crash on such a file.
  if (file == LibraryFile::cut_short) {
    fail(Fault::file, "the plug-in {} is cut short; copy or build it again", path);
  }
  // Without a slash, the name would be looked up among the system's libraries.
  const std::string located = path.find('/') == path.npos ? "./" + path : path;
  void* library = dlopen(located.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Fault::file, "cannot load the plug-in {}: {}", path, dlerror());
  return library;
}

const SpratPlugin& description_in(void* library, const std::string& path) {
  const auto describe = reinterpret_cast<decltype(&sprat_plugin)>(dlsym(library, "sprat_plugin"));
  if (describe == nullptr) {
    fail(Fault::file, "{} is not a plug-in: it exports no function sprat_plugin", path);
  }
  const SpratPlugin* plugin = describe();
  if (plugin == nullptr) fail(Fault::file, "{}: sprat_plugin returned NULL", path);
  if (plugin->version != SPRAT_PLUGIN_VERSION) {
    fail(Fault::unsupported,
         "{} is a plug-in of version {}, and this sprat takes version {}; build it against this "
         "release's sprat/plugin.h",
         path, plugin->version, SPRAT_PLUGIN_VERSION);
  }
  if (plugin->error != nullptr) {
    fail(Fault::unsupported, "the plug-in {} cannot be used: {}", path, plugin->error);
  }
  if (plugin->algorithm_count < 1 || plugin->algorithms == nullptr) {
    fail(Fault::file, "the plug-in {} has no algorithms", path);
  }
  return *plugin;
}

const PluginInterface& interface_for(const SpratAlgorithm& offered, const std::string& path) {
  std::vector<std::string_view> open;
  for (const PluginInterface& interface : plugin_interfaces()) {
    if (interface.op == offered.op) return interface;
    open.push_back(interface.op);
  }
  fail(Fault::unsupported, "{}: a plug-in cannot compute '{}', only {}", path, offered.op,
       join(open));
}

void check_fields(const SpratAlgorithm& offered, const std::string& path) {
  if (offered.op == nullptr || offered.name == nullptr || offered.run == nullptr) {
    fail(Fault::file, "{}: every algorithm needs an op, a name and a function to run", path);
  }
  const std::string_view name = offered.name;
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != name.npos) {
    fail(Fault::file, "{}: a name has lower-case letters, digits and underscores, unlike '{}'",
         path, name);
  }
  if ((offered.flags & ~known_flags) != 0) {
    fail(Fault::unsupported, "{}: {} has flags that this sprat does not know; upgrade it", path,
         name);
  }
}

Numerics promised_by(const SpratAlgorithm& offered, std::span<const Algorithm* const> earlier,
                     const std::string& path) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find_if(earlier, [&](const Algorithm* other) {
      return other->op == offered.op && other->name == name;
    });
  };
  if (find(offered.name) != earlier.end()) {
    fail(Fault::argument, "{}: {} already has an algorithm named {}", path, offered.op,
         offered.name);
  }
  if (offered.same_bits_as == nullptr) {
    return {.tag = formatted("plug-in {}", offered.name),
            .batch_invariant = (offered.flags & SPRAT_BATCH_INVARIANT) != 0,
            .rounds_activations = (offered.flags & SPRAT_ROUNDS_ACTIVATIONS) != 0};
  }
  const auto twin = find(offered.same_bits_as);
  if (twin == earlier.end()) {
    fail(Fault::argument, "{}: {} promises the bits of '{}', which is no earlier algorithm of {}",
         path, offered.name, offered.same_bits_as, offered.op);
  }
  return (*twin)->numerics;
}

void run_plugin(const SpratAlgorithm& offered, const std::string& who,
                const NamedSettings& settings, Inputs in, Outputs out) {
  std::vector<Operand> operands(in.begin(), in.end());
  std::vector<Tensor> copies(in.size());
  for (size_t i = 0; i < in.size() && (offered.flags & SPRAT_TAKES_STRIDES) == 0; ++i) {
    if (!in[i].is_tensor() || in[i].tensor().contiguous()) continue;
    operands[i] = copies[i] = ops::cloned(in[i].tensor());
  }
  PluginCall plugin_call(who, settings, offered.state, operands, out);
  if (const auto message = plugin_call.pass_to(offered.run)) {
    fail(Fault::unsupported, "{} failed: {}", who, *message);
  }
}

Algorithm algorithm_from(const SpratAlgorithm& offered, std::span<const Algorithm* const> earlier,
                         const std::string& path) {
  check_fields(offered, path);
  const PluginInterface& interface = interface_for(offered, path);
  const std::string who = formatted("{}={} of {}", offered.op, offered.name, path);
  Algorithm algorithm = {.op = offered.op,
                         .name = offered.name,
                         .numerics = promised_by(offered, earlier, path),
                         .plugin = path};
  algorithm.prepare = [=](const Operator& op, Inputs) -> Kernel {
    return [=, settings = interface.settings(op)](Inputs in, Outputs out) {
      if (interface.check_indices != nullptr) interface.check_indices(in);
      run_plugin(offered, who, settings, in, out);
    };
  };
  algorithm.objection = [=](const Operator& op, Inputs in) -> Objection {
    if (interface.asks_more != nullptr && interface.asks_more(op, in)) {
      return "a plug-in takes only the operator's plain form";
    }
    if (offered.decline == nullptr) return {};
    const NamedSettings settings = interface.settings(op);
    return PluginCall(who, settings, offered.state, in, op.infer(in)).pass_to(offered.decline);
  };
  return algorithm;
}

}  // namespace

void add_plugin(const std::string& path) {
  static std::mutex mutex;
  static std::set<void*> loaded;
  const std::lock_guard lock(mutex);
  void* library = open_library(path);
  if (loaded.contains(library)) return;

  const SpratPlugin& plugin = description_in(library, path);
  std::vector<const Algorithm*> earlier = registry().algorithms();
  std::deque<Algorithm> added;
  for (const SpratAlgorithm& offered : std::span(plugin.algorithms, plugin.algorithm_count)) {
    added.push_back(algorithm_from(offered, earlier, path));
    earlier.push_back(&added.back());
  }
  for (Algorithm& algorithm : added) registry().add(std::move(algorithm));
  loaded.insert(library);
}

}  // namespace sprat
