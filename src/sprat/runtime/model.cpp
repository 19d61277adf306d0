#include "sprat/runtime/model.h"

#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"

namespace sprat {
namespace {

[[noreturn]] void refuse_kind(const Model& model, std::string_view wanted) {
  fail(Fault::argument, "this needs {}, and the model is {}", wanted,
       model.text       ? "one that generates text"
       : model.embedder ? "an embedding model"
                        : "a reranker");
}

const TextEncoder& encoder_of(const Model& model) {
  if (model.embedder) return *model.embedder;
  return *model.reranker;
}

std::string quant_of(const ModelOptions& options, const char* usual) {
  return lower_case(options.quant.value_or(usual));
}

EngineOptions engine_options_of(const ModelOptions& options) {
  EngineOptions engine = {.context = options.context, .cached_contexts = 4};
  if (options.kv) engine.cache_type = cache_type_named(lower_case(*options.kv));
  return engine;
}

Model load_text_model(const Checkpoint& checkpoint, const ModelOptions& options,
                      const DeviceChoice& device) {
  const EngineOptions engine = engine_options_of(options);
  check_engine_options(describe_decoder(checkpoint.config()), engine);
  Tokenizer tokenizer = checkpoint.tokenizer();
  auto chat_template = checkpoint.chat_template(options.chat_template);

  LoadOptions weights = options.weights;
  weights.place = device.placer(checkpoint.location().name, engine);
  const Decoder decoder =
      checkpoint.load_decoder(find_mix(quant_of(options, "q8_0")), weights).decoder;
  auto model = std::make_shared<TextModel>(checkpoint, std::move(tokenizer),
                                           std::move(chat_template), decoder, engine);
  // A program's memory should not grow as far as a server's may.
  model->start({.parallel = options.parallel, .kept_sequences = options.parallel});
  return {.text = std::move(model)};
}

}  // namespace

const Tokenizer& Model::tokenizer() const {
  return text ? text->tokenizer : encoder_of(*this).tokenizer();
}

int64_t Model::context() const {
  return text ? text->context() : encoder_of(*this).settings().limit;
}

int64_t Model::vocabulary() const { return text ? text->vocabulary() : tokenizer().size(); }

int64_t Model::decodable_tokens() const { return std::max(vocabulary(), tokenizer().size()); }

int64_t Model::dimensions() const {
  return text ? text->decoder().spec().width : embedder ? embedder->settings().dimensions : 0;
}

const Device& Model::device() const {
  return text ? text->decoder().placement().of_output() : encoder_of(*this).device();
}

TextModel& Model::as_text() const {
  if (!text) refuse_kind(*this, "a model that generates text");
  return *text;
}

const Embedder& Model::as_embedder() const {
  if (!embedder) refuse_kind(*this, "an embedding model");
  return *embedder;
}

const Reranker& Model::as_reranker() const {
  if (!reranker) refuse_kind(*this, "a reranker");
  return *reranker;
}

std::vector<TypedTokens> Model::encoder_inputs(std::span<const std::string> texts, bool truncates,
                                               const std::optional<std::string>& query) const {
  const Overflow overflow = truncates ? Overflow::truncate : Overflow::refuse;
  const Reranker* pairs = query ? &as_reranker() : nullptr;
  const Embedder* singles = query ? nullptr : &as_embedder();
  std::vector<TypedTokens> inputs;
  for_each_item(texts.size(), [&](size_t i) {
    inputs.push_back(query ? pairs->prepare(*query, texts[i], overflow).input
                           : singles->prepare(texts[i], overflow).input);
  });
  return inputs;
}

std::string Model::detokenize(std::span<const Token> tokens) const {
  expect_tokens(tokens, decodable_tokens());
  return tokenizer().decode(tokens);
}

std::string_view Model::token_bytes(Token token) const {
  expect_tokens({&token, 1}, decodable_tokens());
  return tokenizer().piece(token);
}

void ModelOptions::check() const {
  cpu_instruction_set();
  if (const std::string mix = quant_of(*this, "none"); mix != "none" && find_mix(mix) == nullptr) {
    fail(Fault::argument, "quant should be none or one of {}, not '{}'", join(mix_names()), *quant);
  }
  engine_options_of(*this);
  if (context.value_or(1) < 1)
    fail(Fault::argument, "context must be at least 1, not {}", *context);
  if (parallel < 1) fail(Fault::argument, "parallel must be at least 1, not {}", parallel);
  if (device.layers.value_or(0) < 0) {
    fail(Fault::argument, "gpu_layers must be at least 0, not {}", *device.layers);
  }
  if (device.name && device.name != "auto") open_device(*device.name);
}

Checkpoint open_any_model(const std::string& name, LocateOptions options) {
  options.check_config = [](const std::string& folder, const std::string& called) {
    if (!is_encoder_family(Config::of_folder(folder, called).outer("model_type").text_or("")))
      check_config(folder, called);
  };
  options.check_gguf = [](const std::string& header, const std::string& called) {
    const GgufFile file(header, FileExtent::header);
    if (!is_encoder_family(file.at("general.architecture").text())) check_gguf(header, called);
  };
  return Checkpoint(locate_model(name, options));
}

bool is_encoder(const Checkpoint& checkpoint) {
  return is_encoder_family(checkpoint.architecture());
}

Model load_model(const Checkpoint& checkpoint, const ModelOptions& options) {
  options.check();
  if (is_encoder(checkpoint) && !options.weights.adapters.empty()) {
    fail(Fault::argument, "lora needs a model that generates text, and {} is an encoder",
         checkpoint.location().name);
  }
  const auto& notice = options.weights.notice;
  const DeviceChoice device(notice, options.device);
  Model model = is_encoder(checkpoint)
                    ? load_encoder_model(checkpoint, find_mix(quant_of(options, "none")), device)
                    : load_text_model(checkpoint, options, device);
  for (const std::string& warning : model.tokenizer().warnings()) notice(warning);
  if (checkpoint.location().is_gguf && quant_of(options, "none") != "none") {
    notice("quant was not applied: a GGUF file is always used as stored");
  }
  if (!model.text && (options.context || options.kv || options.chat_template)) {
    notice("context, kv and the template were not applied: the model is an encoder");
  }
  return model;
}

Model load_encoder_model(const Checkpoint& checkpoint, const Mix* mix, const DeviceChoice& device) {
  Device& place = device.open_for(checkpoint.location().name,
                                  [&] { return encoder_gpu_bytes(checkpoint, mix); });
  if (describe_encoder(checkpoint).spec.labels == 0) {
    return {.embedder = std::make_shared<Embedder>(checkpoint, mix, place)};
  }
  return {.reranker = std::make_shared<Reranker>(checkpoint, mix, place)};
}

void for_each_item(size_t count, FunctionRef<void(size_t)> work) {
  for (size_t i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (const Error& error) {
      if (count == 1) throw;
      fail(error.fault(), "item {}: {}", i, error.what());
    }
  }
}

}  // namespace sprat
