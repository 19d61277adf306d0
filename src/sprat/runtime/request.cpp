#include "sprat/runtime/request.h"

#include <cmath>
#include <random>

#include "sprat/base/error.h"
#include "sprat/runtime/model.h"

namespace sprat {
namespace {

GenerationOptions checked_options(const TextModel& model, const AnswerOptions& options,
                                  const std::vector<Token>& end_tokens) {
  options.sampling.check();
  const TextStream checks_stops(options.stops);
  if (options.max_tokens.value_or(0) < 0) {
    fail(Fault::argument, "max_tokens must be at least 0, not {}", *options.max_tokens);
  }
  for (const auto& [token, bias] : options.sampling.biases) {
    expect_tokens({&token, 1}, model.vocabulary());
    if (std::abs(bias) <= 100) continue;
    fail(Fault::argument, "logit_bias must be from -100 to 100, not {}", bias);
  }
  return {.sampling = options.sampling,
          .max_tokens = options.max_tokens,
          .end_tokens = options.ignores_end ? std::vector<Token>() : end_tokens,
          .stops = options.stops,
          .logprobs = options.logprobs};
}

Task answering(const TextModel& model, Prompt prompt, GenerationOptions options,
               std::optional<uint64_t> seed) {
  check_prompt_fits(std::ssize(prompt.tokens), model.context(), model.slides_context());
  expect_tokens(prompt.tokens, model.vocabulary());
  options.sampling.seed = seed ? *seed : random_seed();
  return {.prompts = {std::move(prompt)}, .options = std::move(options)};
}

}  // namespace

std::vector<Request> continuation_requests(const TextModel& model,
                                           std::vector<std::vector<Token>> prompts,
                                           const AnswerOptions& options) {
  GenerationOptions shared = checked_options(model, options, model.end_tokens);
  shared.spell = model.plain_spelling();
  if (options.schema) {
    shared.grammar = model.grammars.bind(Grammar::of_schema(*options.schema, "the schema"));
  }
  std::vector<Request> requests;
  for_each_item(prompts.size(), [&](size_t i) {
    requests.push_back({answering(model, {std::move(prompts[i])}, shared, options.seed)});
  });
  return requests;
}

Request reply_request(const TextModel& model, Chat chat, const AnswerOptions& options) {
  if (chat.turns.empty()) fail(Fault::argument, "a chat should have at least one message");
  GenerationOptions own = checked_options(model, options, model.reply_end_tokens);
  chat.schema = options.schema;
  const std::string text = chat.prompt_text();
  MakeParser make_parser = chat.prepare_reply(text, own);
  return {answering(model, chat.prompt_of(text), std::move(own), options.seed),
          std::move(make_parser)};
}

Request evaluation_request(const TextModel& model, std::vector<Token> tokens, Evaluation wanted) {
  if (tokens.empty()) fail(Fault::argument, "there are no tokens to evaluate");
  expect_within_context(std::ssize(tokens), model.context());
  expect_tokens(tokens, model.vocabulary());
  return {{.prompts = {{std::move(tokens)}}, .evaluation = wanted}};
}

std::vector<Request> embedding_requests(const TextModel& model, std::span<const std::string> texts,
                                        bool truncates) {
  std::vector<Request> requests;
  for_each_item(texts.size(), [&](size_t i) {
    std::vector<Token> tokens = model.tokenizer.encode(texts[i]);
    // An empty text has no last token, so it stands for what a model reads between texts.
    if (tokens.empty() && !model.end_tokens.empty()) tokens = {model.end_tokens.front()};
    if (truncates && std::ssize(tokens) > model.context()) tokens.resize(model.context());
    requests.push_back(
        evaluation_request(model, std::move(tokens), {.hidden = Evaluation::Hidden::unit}));
    requests.back().task.may_be_continued = false;
  });
  return requests;
}

uint64_t random_seed() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

}  // namespace sprat
