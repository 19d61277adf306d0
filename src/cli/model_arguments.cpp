#include "cli/model_arguments.h"

#include <algorithm>

#include "cli/locate.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/stopwatch.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cli {

Option model_option(std::optional<std::string>* target) {
  return {.names = "MODEL",
          .target = target,
          .help = "A model folder, a GGUF file, a Hub id such as org/name, or an alias",
          .required = true};
}

Option quant_option(std::optional<std::string>* target, std::string_view by_default) {
  std::vector<std::string> types = mix_names();
  types.insert(types.begin(), "none");
  return {.names = "--quant",
          .target = target,
          .help = formatted("What to round a float safetensors model to (default: {})", by_default),
          .choices = types};
}

Option cache_type_option(std::optional<std::string>* target) {
  return {.names = "--kv",
          .target = target,
          .help = "The type of cached keys and values (default: the family's, usually f16)",
          .choices = {"f16", "f32", "q8_0", "tq4"}};
}

Option lora_option(std::optional<std::string>* target) {
  return {"--lora", target, "The folder of a LoRA adapter to apply, in PEFT's layout", "DIR"};
}

Option template_option(std::optional<std::string>* target) {
  return {"--template", target, "A Jinja file to use instead of the model's template", "FILE"};
}

Option threads_option(std::optional<int64_t>* target) {
  return {.names = "--threads",
          .target = target,
          .help = "How many threads compute (default: one for each physical core)",
          .value_name = "N",
          .least = 1,
          .most = max_threads};
}

std::optional<CacheType> chosen_cache_type(const std::optional<std::string>& name) {
  return name ? std::optional(cache_type_named(*name)) : std::nullopt;
}

AdapterFolders chosen_adapter(const std::optional<std::string>& folder) {
  return folder ? AdapterFolders{folder} : AdapterFolders();
}

void use_threads(std::optional<int64_t> count) {
  if (count) set_thread_count(static_cast<int>(*count));
}

void note_unused_quant(const Checkpoint& checkpoint, const std::optional<std::string>& quant) {
  if (checkpoint.location().is_gguf && quant.value_or("none") != "none") {
    note("--quant was not applied: a GGUF file is always used as stored");
  }
}

Checkpoint open_model(const std::string& name, const std::optional<std::string>& model_type) {
  cpu_instruction_set();  // a wrong SPRAT_ISA should not wait for a download
  Checkpoint checkpoint(locate_runnable(name, model_type));
  describe_decoder(checkpoint.config());
  return checkpoint;
}

LoadOptions showing_load_progress() {
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  return {.progress =
              [bar](uint64_t done, uint64_t total) {
                if (!*bar) bar->emplace("Writing the weights to be mapped", done, total);
                (*bar)->update(done);
              },
          .notice = note};
}

void note_loaded(const Checkpoint& checkpoint, const LoadedDecoder& loaded, double seconds,
                 bool locked) {
  const auto& [decoder, weights, mapped, shares, adapters] = loaded;
  const std::string origin =
      weights.quantised_from.empty()
          ? "as stored"
          : formatted("quantised from {}{}", join(weights.quantised_from, " and "),
                      mapped ? "" : " while loading");
  const std::string held = formatted("{}{}{}", human_bytes(weights.bytes), mapped ? ", mapped" : "",
                                     locked ? ", locked" : "");
  note(formatted("Loaded {} in {:.2f} s: {} parameters in {}, {}, {}; {}",
                 checkpoint.location().name, seconds, parameter_count(weights.parameters),
                 format_names(weights.formats), origin, held, describe_placement(decoder, shares)));
}

std::vector<Option> ModelArguments::engine_options() {
  std::vector<Option> options = {
      model_type_option(&model_type_),
      quant_option(&quant_, "q8_0"),
      {.names = "--mapped",
       .target = &mapped_,
       .help = "Keep the packed weights in a cache file, and map it (default: if memory is short)"},
      {.names = "--mlock", .target = &locked_, .help = "Lock the weights in memory"},
      cache_type_option(&cache_type_),
      {.names = "--context",
       .target = &context_,
       .help = "The most tokens in a sequence (default: the model's full length, if it fits)",
       .value_name = "N",
       .least = 1},
      {.names = "--batch",
       .target = &batch_,
       .help = "The most tokens in one step (default: 512, or 2048 on a GPU)",
       .value_name = "N",
       .least = 1},
      threads_option(&threads_),
  };
  add_options(options, device_.options());
  return options;
}

Checkpoint ModelArguments::open() const {
  Checkpoint checkpoint = open_model(*model_, model_type_);
  check_engine_options(describe_decoder(checkpoint.config()), engine());
  return checkpoint;
}

Decoder ModelArguments::load(const Checkpoint& checkpoint, const EngineOptions& engine,
                             const AdapterFolders& adapters) const {
  use_threads(threads_);
  const Stopwatch stopwatch;
  LoadOptions options = showing_load_progress();
  options.mapped = mapped_;
  options.locked = locked_;
  options.adapters = adapters;
  options.place = device_.placer(checkpoint.location().name, engine);
  LoadedDecoder loaded = checkpoint.load_decoder(find_mix(quant_.value_or("q8_0")), options);

  note_loaded(checkpoint, loaded, stopwatch.seconds(), locked_);
  for (const std::optional<std::string>& folder : adapters) {
    if (folder) note(formatted("That includes the adapter {}", *folder));
  }
  note_unused_quant(checkpoint, quant_);
  return std::move(loaded.decoder);
}

EngineOptions ModelArguments::engine() const {
  return {.context = context_, .batch = batch_, .cache_type = chosen_cache_type(cache_type_)};
}

std::string parameter_count(int64_t parameters) {
  const auto count = static_cast<double>(parameters);
  if (count >= 999.5e6) return formatted("{:.1f}B", count / 1e9);
  if (count >= 999.5e3) return formatted("{:.0f}M", count / 1e6);
  return formatted("{:.0f}k", count / 1e3);
}

std::string format_names(const std::map<std::string_view, int64_t>& bytes_by_format) {
  std::vector<std::string_view> names;
  names.reserve(bytes_by_format.size());
  for (const auto& [name, bytes] : bytes_by_format) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](auto name) { return bytes_by_format.at(name); });
  return join(names, names.size() == 2 ? " and " : ", ");
}

}  // namespace sprat::cli
