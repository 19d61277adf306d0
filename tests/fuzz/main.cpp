// libFuzzer's entry point. SPRAT_FUZZ_TARGET names what is fuzzed; scripts/fuzz sets all up.
#include "fuzz/targets.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"

namespace sprat::fuzz {
namespace {

using Target = void (*)(const Parts&);

Target chosen_target() {
  const std::map<std::string, Target> targets = {{"gguf", model_file},
                                                 {"old_containers", model_file},
                                                 {"tgpt", model_file},
                                                 {"znn", dense_network},
                                                 {"safetensors", safetensors},
                                                 {"model_folders", model_folder},
                                                 {"tokenizers", tokenizer},
                                                 {"jinja", jinja},
                                                 {"schemas", schema},
                                                 {"tool_calls", tool_calls},
                                                 {"training_data", training_data},
                                                 {"requests", request}};
  register_builtins();
  set_thread_count(1);
  return targets.at(environment("SPRAT_FUZZ_TARGET").value());
}

}  // namespace
}  // namespace sprat::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = sprat::fuzz::chosen_target();
  try {
    target(sprat::fuzz::split_parts({data, size}));
  } catch (const sprat::Error& error) {
    if (sprat::environment("SPRAT_FUZZ_ERRORS")) std::fprintf(stderr, "sprat: %s\n", error.what());
  }
  return 0;
}
