#include "cli/served_models.h"

#include <algorithm>
#include <filesystem>

#include "cli/encoder_arguments.h"
#include "cli/locate.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"
#include "sprat/base/utf8.h"
#include "sprat/io/dense_files.h"
#include "sprat/runtime/predictor.h"

namespace sprat::cli {
namespace {

// Clients need not learn where a file lies.
std::string id_of(const std::string& name) {
  std::error_code unreadable;
  if (!std::filesystem::exists(name, unreadable)) return name;
  const std::filesystem::path path =
      (std::filesystem::absolute(name) / "").lexically_normal().parent_path();
  return path.extension() == ".gguf" ? path.stem() : path.filename();
}

}  // namespace

Option ServedModelArguments::model_option() {
  Option option = model_.model_option();
  option.target = &names_;
  option.help += "; there may be several, embedding models, rerankers and dense networks too";
  return option;
}

std::vector<Option> ServedModelArguments::options() {
  std::vector<Option> all = {
      template_option(&template_),
      {"--lora", &loras_,
       "A LoRA adapter for the first model that generates text, served as NAME; may be repeated",
       "NAME=DIR"},
      {"--parallel", &parallel_, "The most answers that a model generates at once (default: 16)",
       "N", 1, 4096},
      {"--cached-contexts", &cached_contexts_,
       "How many full contexts a model's cache may grow to (default: 4)", "N", 1},
      {"--cached-prompts", &cached_prompts_,
       "How many prompts are kept for their prefixes; 0 for none (default: 64)", "N", 0, 4096}};
  add_options(all, speculation_.options());
  add_options(all, model_.engine_options());
  return all;
}

std::vector<ServedModelArguments::NamedAdapter> ServedModelArguments::named_adapters() const {
  std::vector<NamedAdapter> adapters;
  for (const std::string& lora : loras_) {
    const size_t sign = lora.find('=');
    if (sign == 0 || sign == lora.npos || sign + 1 == lora.size()) {
      throw UsageError(
          formatted("--lora takes NAME=DIR, such as sql=adapters/sql, not '{}'", lora));
    }
    const std::string id = repair_utf8(lora.substr(0, sign));
    if (std::ranges::count(adapters, id, &NamedAdapter::id) != 0 ||
        std::ranges::count(names_, id, id_of) != 0) {
      throw UsageError(formatted("two of the models would both be called {}; rename one", id));
    }
    adapters.push_back({id, lora.substr(sign + 1)});
  }
  return adapters;
}

std::vector<server::ServedModel> ServedModelArguments::load() const {
  const std::vector<NamedAdapter> adapters = named_adapters();
  std::vector<server::ServedModel> served;
  // Each by its place among the served.
  std::map<size_t, Checkpoint> encoders, decoders;
  for (const std::string& name : names_) {
    if (std::ranges::count(served, id_of(name), &server::ServedModel::id) != 0) {
      throw UsageError(
          formatted("two of the models would both be called {}; rename one", id_of(name)));
    }
    served.push_back({{}, id_of(name)});
    if (is_dense_network(name)) continue;
    LocateOptions options = showing_progress(Needs::weights);
    options.model_type = model_.model_type().value_or("");
    const Checkpoint checkpoint = open_any_model(name, options);
    if (!is_encoder(checkpoint))
      check_engine_options(describe_decoder(checkpoint.config()), model_.engine());
    (is_encoder(checkpoint) ? encoders : decoders).emplace(served.size() - 1, checkpoint);
  }
  if (!adapters.empty() && decoders.empty()) {
    throw UsageError("--lora needs a model that generates text");
  }
  model_.use_thread_count();
  // Decoders last, since their caches are fitted to the memory that is left.
  for (size_t i = 0; i < served.size(); ++i) {
    if (is_dense_network(names_[i])) load_dense(names_[i], served[i]);
  }
  for (const auto& [i, checkpoint] : encoders) load_encoder(checkpoint, served[i]);
  for (const auto& [i, checkpoint] : decoders) {
    served[i].text = load_decoder(checkpoint, i == decoders.begin()->first);
  }
  for (int32_t number = 1; const NamedAdapter& adapter : adapters) {
    const server::ServedModel parent = served[decoders.begin()->first];
    served.push_back({{.text = parent.text}, adapter.id, number++, parent.id});
  }
  return served;
}

std::shared_ptr<TextModel> ServedModelArguments::load_decoder(const Checkpoint& checkpoint,
                                                              bool is_first) const {
  const Tokenizer tokenizer = checkpoint.tokenizer();
  for (const std::string& warning : tokenizer.warnings()) note(warning);
  auto chat_template = checkpoint.chat_template(template_);
  // One that was named should fail now, and not at the first request.
  if (template_) chat_template->try_greeting();

  BatcherOptions batching = {.speculates = speculation_.is_enabled()};
  batching.parallel = parallel_.value_or(batching.parallel);
  batching.kept_sequences = cached_prompts_.value_or(batching.kept_sequences);
  if (is_first) batching.drafter = speculation_.draft_model(tokenizer, model_);
  EngineOptions engine = model_.engine();
  engine.cached_contexts = cached_contexts_.value_or(4);

  AdapterFolders folders;
  if (is_first && !loras_.empty()) {
    folders.emplace_back();
    for (const NamedAdapter& adapter : named_adapters()) folders.emplace_back(adapter.folder);
  }

  auto model = std::make_shared<TextModel>(checkpoint, tokenizer, std::move(chat_template),
                                           model_.load(checkpoint, engine, folders), engine);
  model->start(std::move(batching));
  const auto& format = model->reply_format;
  note(formatted("Its context is {} tokens; {}", model->context(),
                 !format ? "it has no chat template"
                 : format->call_syntax() != "none"
                     ? formatted("it calls tools in the {} syntax", format->call_syntax())
                     : "its template has no tool calls"));
  return model;
}

void ServedModelArguments::load_encoder(const Checkpoint& checkpoint,
                                        server::ServedModel& served) const {
  static_cast<Model&>(served) = load_encoder_model(checkpoint, nullptr, device());
  note(formatted("Loaded {}: {}; up to {} tokens; {}", checkpoint.location().name,
                 served.embedder ? embedding_summary(served.embedder->settings()) : "a reranker",
                 served.context(), describe_device(served.device())));
}

void ServedModelArguments::load_dense(const std::string& path, server::ServedModel& served) const {
  served.predictor = std::make_shared<Predictor>(path, device());
  note(formatted("Loaded {}: a dense network of widths {}, for /predict; {}", path,
                 join(served.predictor->network().widths(), "-"),
                 describe_device(served.predictor->device())));
}

}  // namespace sprat::cli
