#include "cli/served_models.h"

#include <filesystem>

#include "cli/encoder_arguments.h"
#include "cli/locate.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"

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
  option.help += "; there may be several, embedding models and rerankers too";
  return option;
}

std::vector<Option> ServedModelArguments::options() {
  std::vector<Option> all = {
      {"--template", &template_, "A Jinja file to use instead of the model's template", "FILE"},
      {"--parallel", &parallel_, "The most answers that a model generates at once (default: 16)",
       "N", 1, 4096},
      {"--cached-contexts", &cached_contexts_,
       "How many full contexts a model's cache may grow to (default: 4)", "N", 1},
      {"--cached-prompts", &cached_prompts_,
       "How many prompts are kept for their prefixes; 0 for none (default: 64)", "N", 0, 4096}};
  for (Option& option : speculation_.options()) all.push_back(std::move(option));
  for (Option& option : model_.engine_options()) all.push_back(std::move(option));
  return all;
}

std::vector<server::ServedModel> ServedModelArguments::load() const {
  std::vector<server::ServedModel> served;
  std::vector<Checkpoint> checkpoints;
  for (const std::string& name : names_) {
    if (std::ranges::count(served, id_of(name), &server::ServedModel::id) != 0) {
      throw UsageError(
          formatted("two of the models would both be called {}; rename one", id_of(name)));
    }
    served.push_back({{}, id_of(name)});
    LocateOptions options = showing_progress(Needs::weights);
    options.model_type = model_.model_type().value_or("");
    const Checkpoint& checkpoint = checkpoints.emplace_back(open_any_model(name, options));
    if (!is_encoder(checkpoint))
      check_engine_options(describe_decoder(checkpoint.config()), model_.engine());
  }
  // Encoders first, since a decoder's cache is fitted to the memory that is left.
  for (size_t i = 0; i < served.size(); ++i) {
    if (is_encoder(checkpoints[i])) load_encoder(checkpoints[i], served[i]);
  }
  for (size_t i = 0, decoders = 0; i < served.size(); ++i) {
    if (!is_encoder(checkpoints[i])) served[i].text = load_decoder(checkpoints[i], decoders++ == 0);
  }
  return served;
}

std::shared_ptr<TextModel> ServedModelArguments::load_decoder(const Checkpoint& checkpoint,
                                                              bool takes_draft) const {
  const Tokenizer tokenizer = checkpoint.tokenizer();
  for (const std::string& warning : tokenizer.warnings()) note(warning);
  auto chat_template = checkpoint.chat_template(template_);
  // A template is parsed at its first use, which for one that was named should not be a request.
  if (template_) chat_template->render(std::vector<ChatMessage>{{"user", "Hello"}});

  BatcherOptions batching = {.speculates = speculation_.is_enabled()};
  batching.parallel = parallel_.value_or(batching.parallel);
  batching.kept_sequences = cached_prompts_.value_or(batching.kept_sequences);
  if (takes_draft) batching.drafter = speculation_.drafter(tokenizer, model_);
  EngineOptions engine = model_.engine();
  engine.cached_contexts = cached_contexts_.value_or(4);

  auto model = std::make_shared<TextModel>(checkpoint, tokenizer, std::move(chat_template),
                                           model_.load(checkpoint, engine), engine);
  if (auto head = speculation_.own_drafter(model->decoder(), model->context(), engine))
    batching.drafter = std::move(head);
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
  model_.use_thread_count();
  static_cast<Model&>(served) = load_encoder_model(checkpoint, nullptr, device());
  note(formatted("Loaded {}: {}; up to {} tokens; {}", checkpoint.location().name,
                 served.embedder ? embedding_summary(served.embedder->settings()) : "a reranker",
                 served.context(), describe_device(served.device())));
}

}  // namespace sprat::cli
