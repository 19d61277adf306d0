#include "sprat/models/checkpoint.h"

#include <set>

#include "sprat/base/error.h"
#include "sprat/io/safetensors.h"
#include "sprat/models/gguf_dialect.h"

namespace sprat {
namespace {

Config read_config(const std::string& folder) {
  return Config(Json::read(folder + "/config.json"));
}

void add_ids(const Json& ids, std::set<Token>& tokens) {
  if (!ids.present()) return;
  for (const Json& id : ids.is_array() ? ids.items() : std::vector{ids}) {
    if (id.integer() > INT32_MAX) id.reject("a token's id");
    if (id.integer() >= 0) tokens.insert(static_cast<Token>(id.integer()));  // -1 means "none"
  }
}

}  // namespace

Checkpoint::Checkpoint(ModelLocation location) : location_(std::move(location)) {
  if (!location_.is_gguf) return;
  if (location_.weight_headers.empty()) {
    gguf_.emplace(location_.path);
  } else {
    gguf_.emplace(location_.weight_headers, FileExtent::header);
  }
}

std::string Checkpoint::architecture() const {
  if (gguf_) return std::string(gguf_->at("general.architecture").text());
  return config()["model_type"].text();
}

Config Checkpoint::config() const {
  return gguf_ ? gguf_config(*gguf_) : read_config(location_.path);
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
    add_ids(generation_config()["eos_token_id"], tokens);
  }
  return {tokens.begin(), tokens.end()};
}

StoredWeights Checkpoint::open_weights(std::span<const StoredTensor> tensors,
                                       StoredWeights::Options options) const {
  const Config settings = config();
  const Family& family = find_family(settings);
  if (gguf_) options.mix = nullptr;
  return {tensors, gguf_ ? gguf_naming(family) : family.folder_naming, location_.name,
          describe_decoder(settings), options};
}

LoadedDecoder Checkpoint::build_decoder(StoredWeights::Options options) const {
  describe_decoder(config());  // a fault here explains more than one in the tensors
  const std::vector<StoredTensor> stored = tensors();
  StoredWeights weights = open_weights(stored, options);
  Decoder decoder = weights.build_decoder();
  return {std::move(decoder), weights.summary()};
}

WeightSummary Checkpoint::check_decoder(const Mix* mix) const {
  return build_decoder({.mix = mix, .dry_run = true}).weights;
}

LoadedDecoder Checkpoint::load_decoder(const Mix* mix) const {
  if (!location_.weight_headers.empty()) {
    fail(Fault::argument, "{} was located without its weights", location_.name);
  }
  const int64_t needed = check_decoder(mix).bytes;
  if (const int64_t free = host().free_bytes(); needed > free) {
    fail(Fault::resource, "{} needs {} of memory, and {} is free; use a smaller quantisation",
         location_.name, human_bytes(needed), human_bytes(free));
  }
  return build_decoder({.mix = mix});
}

void check_config(const std::string& folder) { describe_decoder(read_config(folder)); }

}  // namespace sprat
