#include "sprat/server/protocols/call.h"

#include <charconv>
#include <chrono>
#include <random>

#include "sprat/base/strings.h"
#include "sprat/runtime/request.h"

namespace sprat::server {
namespace {

uint64_t random_bits() {
  thread_local std::mt19937_64 engine(random_seed());
  return engine();
}

bool serves(const ServedModel& model, Need need) {
  if (model.predictor) return need == Need::prediction;
  return need == Need::tokenizer || (need == Need::text && model.text) ||
         (need == Need::embedding && model.embedder) || (need == Need::reranking && model.reranker);
}

std::vector<std::pair<Token, float>> read_biases(const Field& biases, int64_t vocabulary) {
  std::vector<std::pair<Token, float>> all;
  if (!biases.present()) return all;
  for (const auto& member : biases.object().items()) {
    const std::string& key = member.key();
    Token token = -1;
    const char* end = std::from_chars(key.data(), key.data() + key.size(), token).ptr;
    if (end != key.data() + key.size() || token < 0 || token >= vocabulary) {
      biases[key].refuse(
          formatted("should have a token's id as its key, from 0 to {}", vocabulary - 1));
    }
    all.emplace_back(token, biases[key].number(-100, 100));
  }
  return all;
}

}  // namespace

const ServedModel& model_for(const Call& call, Need need) {
  const Field name = call.body["model"];
  const bool any_will_do = name.text_or("").empty() || call.models.size() == 1;
  const auto found = std::ranges::find_if(call.models, [&](const ServedModel& model) {
    return any_will_do ? serves(model, need) : name.is(model.id);
  });
  if (found == call.models.end() && !any_will_do) {
    std::vector<std::string_view> ids;
    for (const ServedModel& model : call.models) ids.push_back(model.id);
    throw Refusal(404, formatted("there is no model '{}'; choose from {}", name.text(), join(ids)),
                  "model", "model_not_found");
  }
  if (found == call.models.end() || !serves(*found, need)) {
    constexpr std::string_view kinds[] = {"a model with a tokenizer", "a model that generates text",
                                          "an embedding model", "a reranker", "a dense network"};
    name.refuse(
        formatted("should be {} for this route; see /v1/models", kinds[static_cast<int>(need)]));
  }
  call.visit->remark(found->id);
  return *found;
}

Task read_sampling(const Field& body, const TextModel& model, std::span<const Token> end_tokens) {
  Sampling sampling = model.default_sampling;
  const auto read = [&](const char* key, double& setting, double least, double most) {
    if (body[key].present()) setting = body[key].number(least, most);
  };
  read("temperature", sampling.temperature, 0, 2);
  read("top_p", sampling.top_p, 0, 1);
  read("min_p", sampling.min_p, 0, 1);
  read("presence_penalty", sampling.presence_penalty, -2, 2);
  read("frequency_penalty", sampling.frequency_penalty, -2, 2);
  read("repetition_penalty", sampling.repetition_penalty, 0.01, 100);
  // Some clients say "all" with -1.
  sampling.top_k =
      std::max<int64_t>(0, body["top_k"].optional_integer(-1, INT32_MAX).value_or(sampling.top_k));
  sampling.seed =
      body["seed"].present() ? body["seed"].integer(INT64_MIN, INT64_MAX) : random_bits();
  sampling.biases = read_biases(body["logit_bias"], model.vocabulary());

  Task task = {.options = {.sampling = std::move(sampling)},
               .cache_salt = body["cache_salt"].text_or("")};
  constexpr size_t most_salt_bytes = 1024;  // it is kept with each cached prompt
  if (task.cache_salt.size() > most_salt_bytes)
    body["cache_salt"].refuse(formatted("may have at most {} bytes", most_salt_bytes));
  if (!body["ignore_eos"].boolean_or(false))
    task.options.end_tokens.assign(end_tokens.begin(), end_tokens.end());
  return task;
}

std::vector<std::string> read_stops(const Field& stops) {
  constexpr size_t most_stops = 32;
  constexpr size_t most_bytes = 1024;
  std::vector<std::string> all = stops.texts(most_stops);
  for (const std::string& stop : all) {
    if (stop.empty() || stop.size() > most_bytes)
      stops.refuse(formatted("should have strings of 1 to {} bytes", most_bytes));
  }
  return all;
}

std::vector<Token> read_tokens(const Field& ids, int64_t vocabulary) {
  if (!ids.value().is_array()) ids.reject("an array of token ids");
  std::vector<Token> tokens;
  for (const Field& id : ids.items())
    tokens.push_back(static_cast<Token>(id.integer(0, vocabulary - 1)));
  return tokens;
}

void ignore_bookkeeping(const Field& body) {
  body.ignore({"metadata", "client_metadata", "user", "safety_identifier", "service_tier", "store",
               "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
               "stream_options"});
}

void expect_room(const Prompt& prompt, const TextModel& model, const Field& field) {
  if (prompt.tokens.empty()) field.refuse("is empty; give some text to continue");
  if (std::ssize(prompt.tokens) < model.context() || model.slides_context()) return;
  // Agents know an overflow by this code, or by these words.
  throw Refusal(400,
                formatted("prompt is too long: {} tokens > {} maximum", prompt.tokens.size(),
                          model.context() - 1),
                field.path(), "context_length_exceeded");
}

void expect_repeatable(const Field& text, size_t inputs) {
  constexpr size_t most_bytes = 16 << 20;
  if (!text.present() || text.text().size() * inputs <= most_bytes) return;
  text.refuse(formatted("goes with each of {} inputs, which makes more than {} bytes; send fewer",
                        inputs, most_bytes));
}

std::string new_id(std::string_view prefix, int length) {
  constexpr std::string_view letters =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string id(prefix);
  for (int i = 0; i < length; ++i) id += letters[random_bits() % letters.size()];
  return id;
}

int64_t unix_seconds() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace sprat::server
