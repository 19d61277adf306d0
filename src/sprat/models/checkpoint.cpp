#include "sprat/models/checkpoint.h"

#include <set>

#include "sprat/base/error.h"
#include "sprat/io/safetensors.h"
#include "sprat/models/adapter_folder.h"
#include "sprat/models/arrangement.h"
#include "sprat/models/gguf_settings.h"
#include "sprat/models/mapped_weights.h"

namespace sprat {
namespace {

void add_ids(const Json& ids, std::set<Token>& tokens) {
  if (!ids.present()) return;
  for (const Json& id : ids.is_array() ? ids.items() : std::vector{ids}) {
    if (id.integer() > INT32_MAX) id.reject("a token's id");
    if (id.integer() >= 0) tokens.insert(static_cast<Token>(id.integer()));  // -1 means "none"
  }
}

bool should_map(const std::string& model, int64_t bytes, const LoadOptions& options) {
  // The cache and the activations need some too.
  const int64_t spare = options.spare_bytes.value_or(host().free_bytes() / 10 * 9);
  if (bytes <= spare) return options.mapped;
  const std::string shortage = formatted("{} needs {} of memory, and {} can be spared", model,
                                         human_bytes(bytes), human_bytes(spare));
  if (options.locked) {
    fail(Fault::resource, "{}; leave out --mlock, or use a smaller quantisation", shortage);
  }
  if (!options.mapped) options.notice(shortage + ", so its weights are mapped from disk");
  return true;
}

}  // namespace

Checkpoint::Checkpoint(ModelLocation location) : location_(std::move(location)) {
  if (!location_.is_gguf) return;
  if (location_.weight_headers.empty()) {
    gguf_.emplace(location_.path, FileExtent::whole, location_.model_type);
  } else {
    gguf_.emplace(location_.weight_headers, FileExtent::header);
  }
}

std::string Checkpoint::architecture() const {
  if (gguf_) return std::string(gguf_->at("general.architecture").text());
  return config().outer("model_type").text();
}

Config Checkpoint::config() const {
  const std::string& name = location_.name;
  if (!config_)
    config_ = gguf_ ? gguf_config(*gguf_, name) : Config::of_folder(location_.path, name);
  return *config_;
}

Json Checkpoint::generation_config() const {
  return gguf_ ? gguf_generation_config(*gguf_)
               : Json::read_if_present(location_.path + "/generation_config.json");
}

std::vector<StoredTensor> Checkpoint::tensors() const {
  if (gguf_) return gguf_->tensors();
  if (location_.weight_headers.empty()) return read_safetensors_folder(location_.path);
  std::vector<StoredTensor> all;
  for (const std::string& header : location_.weight_headers) {
    const auto tensors = read_safetensors(header, FileExtent::header);
    all.insert(all.end(), tensors.begin(), tensors.end());
  }
  return all;
}

Tokenizer Checkpoint::tokenizer() const {
  return gguf_ ? Tokenizer::from_gguf(*gguf_) : Tokenizer::from_folder(location_.path);
}

std::optional<ChatTemplate> Checkpoint::chat_template(
    const std::optional<std::string>& replacement) const {
  return gguf_ ? ChatTemplate::from_gguf(*gguf_, replacement)
               : ChatTemplate::from_folder(location_.path, replacement);
}

std::vector<Token> Checkpoint::end_tokens(const Tokenizer& tokenizer) const {
  const std::vector<Token> own = tokenizer.end_tokens();
  std::set<Token> tokens(own.begin(), own.end());
  if (!gguf_) {
    add_ids(config()["eos_token_id"], tokens);
    add_ids(config().outer("eos_token_id"), tokens);
    add_ids(generation_config()["eos_token_id"], tokens);
  }
  return {tokens.begin(), tokens.end()};
}

StoredWeights Checkpoint::open_weights(std::span<const StoredTensor> tensors,
                                       StoredWeights::Options options) const {
  DecoderSpec spec = describe_decoder(config());
  TensorSet arranged =
      arrange_for_layers(tensors, config(), gguf_.has_value(), location_.name, spec);
  if (gguf_) options.mix = nullptr;
  return {std::move(arranged), std::move(spec), options};
}

LoadedDecoder Checkpoint::load_decoder(const Mix* mix, const LoadOptions& options) const {
  if (!location_.weight_headers.empty()) {
    fail(Fault::argument, "{} was located without its weights", location_.name);
  }
  describe_decoder(config());  // a fault here explains more than one in the tensors
  const std::vector<StoredTensor> stored = tensors();
  StoredWeights dry_run = open_weights(stored, {.mix = mix, .dry_run = true});
  dry_run.build_decoder();
  if (dry_run.spec().slides_context) {
    options.notice(formatted(
        "The window of {} slides: it sees only the last {} tokens, so no text is too long for it",
        location_.name, dry_run.spec().context));
  }
  std::vector<Adapter> adapters;
  adapters.reserve(options.adapters.size());
  for (const std::optional<std::string>& folder : options.adapters) {
    adapters.push_back(
        folder ? read_adapter(*folder, dry_run, find_family(config()), options.notice) : Adapter());
  }
  if (options.new_adapter) adapters.push_back(options.new_adapter(dry_run));
  dry_run.add_adapters(adapters);

  const Placement placement = options.place(dry_run);
  const WeightShares shares = dry_run.shares(placement);
  const bool mapped = should_map(location_.name, shares.cpu, options);
  const auto packed = mapped ? map_weights(dry_run, location_, options) : std::vector<Weight>();
  StoredWeights weights = open_weights(
      stored, {.mix = mix, .packed = packed, .locked = options.locked, .placement = placement});
  for (Adapter& adapter : adapters) adapter.place(placement, dry_run.spec());
  weights.add_adapters(adapters);
  return {weights.build_decoder(), dry_run.summary(), mapped, shares, adapters};
}

void check_config(const std::string& folder, const std::string& name) {
  describe_decoder(Config::of_folder(folder, name));
}

void check_gguf(const std::string& header, const std::string& name) {
  find_gguf_family(GgufFile(header, FileExtent::header).at("general.architecture").text(), name);
}

}  // namespace sprat
