#include "cli/scoring.h"

#include <algorithm>
#include <cmath>

#include "cli/model_arguments.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/utf8.h"

namespace sprat::cli {
namespace {

// As in llama-perplexity, a last newline is not part of the text.
std::string text_to_score(const std::string& path) {
  const std::string bytes = read_file(path);
  std::string text;
  for (const char letter : utf8_text(bytes, path)) {
    if (letter == '\n' && text.ends_with('\r')) text.pop_back();
    text += letter;
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

int64_t trained_context(const Checkpoint& checkpoint) {
  return describe_decoder(checkpoint.config()).context;
}

void check_context(const Checkpoint& checkpoint, int64_t context) {
  if (context <= trained_context(checkpoint)) return;
  fail(Fault::argument, "{} was made for {} tokens, not {}; lower --context",
       checkpoint.location().name, trained_context(checkpoint), context);
}

// JSON has no infinity, which a model that is sure of wrong tokens can reach.
std::string json_figure(double value) {
  return std::isfinite(value) ? formatted("{:.8g}", value) : "null";
}

}  // namespace

ScoredText::ScoredText(const std::string& path, const Checkpoint& checkpoint,
                       std::optional<int64_t> context, std::optional<int64_t> most_chunks)
    : path_(path),
      text_(text_to_score(path)),
      context_(context.value_or(std::clamp<int64_t>(trained_context(checkpoint), 3, 512))) {
  check_context(checkpoint, context_);
  const Tokenizer tokenizer = checkpoint.tokenizer();
  for (const std::string& warning : tokenizer.warnings()) note(warning);
  chunks_ = cut_into_chunks(tokenizer, text_, context_, most_chunks.value_or(INT64_MAX));
  if (chunks_.empty()) {
    fail(Fault::argument, "{} is shorter than one chunk of {} tokens; give a longer text", path,
         context_);
  }
  for (const auto& chunk : chunks_) chunk_bytes_ += tokenizer.decode(chunk).size();
  chunk_bytes_ /= chunks_.size();
}

void ScoredText::check_comparable(const Checkpoint& checkpoint, const Checkpoint& reference) const {
  check_context(reference, context_);
  const auto vocabulary = [](const Checkpoint& model) {
    return describe_decoder(model.config()).vocabulary;
  };
  const auto tokens = [&](const Checkpoint& model) {
    return cut_into_chunks(model.tokenizer(), text_, context_, std::ssize(chunks_));
  };
  if (vocabulary(checkpoint) == vocabulary(reference) && tokens(checkpoint) == tokens(reference))
    return;
  fail(Fault::argument, "{} and {} have different tokens; compare two forms of the same model",
       checkpoint.location().name, reference.location().name);
}

TextScore ScoredText::score(const DeviceArguments& device, const ScoredModel& model,
                            const std::optional<ScoredModel>& reference, const Mix* mix,
                            std::optional<CacheType> cache_type) const {
  if (reference) check_comparable(model.checkpoint, reference->checkpoint);
  const auto load = [&](const ScoredModel& each, const Mix* rounding,
                        std::optional<CacheType> type) {
    const std::string& name = each.checkpoint.location().name;
    LoadOptions options = showing_load_progress();
    options.place = device.placer(name, {.context = context_, .cache_type = type});
    options.adapters = chosen_adapter(each.lora);
    LoadedDecoder loaded = each.checkpoint.load_decoder(rounding, options);
    if (!loaded.decoder.placement().of_output().is_host()) {
      note(formatted("Loaded {}: {}", name, describe_placement(loaded.decoder, loaded.shares)));
    }
    return std::move(loaded.decoder);
  };
  const Decoder decoder = load(model, mix, cache_type);
  std::optional<Decoder> other;
  if (reference) other = load(*reference, nullptr, std::nullopt);

  ProgressBar bar("scoring " + path_, 0, chunks_.size() * chunk_bytes_);
  bar.update(0);
  return score_chunks(decoder, cache_type, other ? &*other : nullptr, chunks_,
                      [&](int64_t done) { bar.update(done * chunk_bytes_); });
}

std::string ScoredText::describe(const TextScore& score) const {
  std::string text =
      formatted("perplexity     {:.4f} ± {:.4f}  ({} of {} tokens)\n", score.perplexity,
                score.standard_error, counted(std::ssize(chunks_), "chunk"), context_);
  if (!score.reference) return text;
  const auto& [perplexity, divergence, agreement] = *score.reference;
  return text +
         formatted(
             "against        {:.4f}  ({:+.2f}%)\nKL divergence  {:.6f}\ntop agreement  {:.2f}%\n",
             perplexity, 100 * (score.perplexity / perplexity - 1), divergence, 100 * agreement);
}

std::string ScoredText::describe_as_json(const TextScore& score) const {
  std::string text = formatted(R"({{"perplexity": {}, "standard_error": {}, "chunks": {}, )"
                               R"("context": {}, "scored_tokens": {})",
                               json_figure(score.perplexity), json_figure(score.standard_error),
                               chunks_.size(), context_, score.scored_tokens);
  if (const auto& reference = score.reference) {
    text += formatted(R"(, "against_perplexity": {}, "kl_divergence": {}, "top_agreement": {})",
                      json_figure(reference->perplexity), json_figure(reference->kl_divergence),
                      json_figure(reference->top_agreement));
  }
  return text + "}\n";
}

}  // namespace sprat::cli
