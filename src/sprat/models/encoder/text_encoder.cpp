#include "sprat/models/encoder/text_encoder.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/normalizers.h"

namespace sprat {
namespace {

constexpr int64_t cpu_batch_tokens = 256;  // whose activations stay in the cache
constexpr int64_t gpu_batch_tokens = 8192;

EncoderDescription described_for(void (*expect)(const EncoderSpec&, const std::string&),
                                 const Checkpoint& checkpoint) {
  EncoderDescription description = describe_encoder(checkpoint);
  expect(description.spec, checkpoint.location().name);
  return description;
}

std::vector<float> finite_values(const Tensor& tensor) {
  std::vector<float> values;
  tensor.copy_to_host(values);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(Fault::numeric, "the encoder gave NaN or infinity; its weights may be damaged");
  }
  return values;
}

}  // namespace

int64_t encoder_gpu_bytes(const Checkpoint& checkpoint, const Mix* mix) {
  constexpr int64_t bytes_for_a_float = 6;  // the pool rounds sizes up to a power of two
  const EncoderSpec spec = describe_encoder(checkpoint).spec;
  const int64_t tokens = std::max(gpu_batch_tokens, spec.context());
  return check_encoder(checkpoint, spec, mix).gpu_bytes +
         tokens * (8 * spec.width + 2 * spec.mlp.hidden) * bytes_for_a_float;
}

void expect_embedder(const EncoderSpec& spec, const std::string& name) {
  if (spec.labels == 0) return;
  fail(Fault::argument, "{} is {}, and gives scores, not embeddings; {}", name,
       spec.labels == 1 ? "a cross-encoder" : "a classifier",
       spec.labels == 1 ? "use it with 'sprat rerank'" : "choose another model");
}

void expect_reranker(const EncoderSpec& spec, const std::string& name) {
  if (spec.labels == 1) return;
  fail(Fault::argument,
       "{} {}, and reranking needs one; choose a cross-encoder such as "
       "cross-encoder/ms-marco-MiniLM-L6-v2",
       name, spec.labels == 0 ? "gives no score" : formatted("gives {} scores", spec.labels));
}

TextEncoder::TextEncoder(const Checkpoint& checkpoint, const EncoderDescription& description,
                         const Mix* mix, Device& device)
    : settings_(description.settings),
      tokenizer_(checkpoint.tokenizer()),
      loaded_(load_encoder(checkpoint, description.spec, mix, device)) {}

std::vector<Token> TextEncoder::tokens_of(std::string_view prompt, std::string_view text) const {
  tokenization::Text whole = {std::string(prompt).append(text)};
  // The tokenizer reports a text that is not UTF-8.
  if (settings_.lowers && find_invalid_utf8(whole.text) == text.npos) {
    tokenization::normalizers::lowercase()(whole);
  }
  return tokenizer_.encode(whole.text, {.add_special = false});
}

int64_t TextEncoder::room_for(int64_t length, int64_t specials, Overflow overflow) const {
  const int64_t room = settings_.limit - specials;
  if (length > room && (overflow == Overflow::refuse || room < 1)) {
    fail(Fault::argument, "{} tokens are more than the model's limit of {}", length + specials,
         settings_.limit);
  }
  return std::min(length, room);
}

std::span<const Token> TextEncoder::kept(std::span<const Token> tokens, int64_t count) const {
  return settings_.cuts_start ? tokens.last(count) : tokens.first(count);
}

TypedTokens TextEncoder::checked(TypedTokens input) const {
  if (input.tokens.empty()) fail(Fault::argument, "the text has no tokens");
  const int64_t rows = encoder().spec().vocabulary;
  if (const Token highest = std::ranges::max(input.tokens); highest >= rows) {
    fail(Fault::file, "the tokenizer gives {} the id {}, but the model has only {} tokens",
         json_quote(tokenizer_.name(highest)), highest, rows);
  }
  return input;
}

void TextEncoder::for_each_batch(
    std::span<const TypedTokens> inputs,
    FunctionRef<void(size_t first, std::span<const TypedTokens> batch)> evaluate) const {
  const size_t batch_tokens = device().is_host() ? cpu_batch_tokens : gpu_batch_tokens;
  std::vector<size_t> starts;
  for (size_t i = 0, tokens = 0; i < inputs.size(); tokens += inputs[i++].tokens.size()) {
    if (i > 0 && tokens + inputs[i].tokens.size() <= batch_tokens) continue;
    starts.push_back(i);
    tokens = 0;
  }
  const int64_t batches = std::ssize(starts);
  starts.push_back(inputs.size());
  const auto run = [&](int64_t i) {
    evaluate(starts[i], inputs.subspan(starts[i], starts[i + 1] - starts[i]));
  };
  // Given enough batches, each thread takes its own, and never waits for another.
  if (device().is_host() && batches >= 8 * thread_count()) return parallel_for(batches, run);
  for (int64_t i = 0; i < batches; ++i) run(i);
}

Embedder::Embedder(const Checkpoint& checkpoint, const Mix* mix, Device& device)
    : TextEncoder(checkpoint, described_for(expect_embedder, checkpoint), mix, device) {}

TextEncoder::Prepared Embedder::prepare(std::string_view text, Overflow overflow) const {
  const std::vector<Token> tokens = tokens_of(settings().prompt, text);
  const int64_t room =
      room_for(std::ssize(tokens), std::ssize(tokenizer().frame({}).tokens), overflow);
  return {checked(tokenizer().frame(kept(tokens, room))), std::ssize(tokens) - room};
}

std::vector<float> Embedder::vector_of(std::span<const float> states) const {
  std::vector<float> vector;
  for (const Pooling pooling : settings().poolings) {
    pool(pooling, states, encoder().spec().width, vector);
  }
  if (settings().normalises) scale_to_unit_length(vector);
  vector.resize(settings().dimensions);
  return vector;
}

std::vector<std::vector<float>> Embedder::embed(std::span<const TypedTokens> inputs) const {
  const bool only_first = settings().poolings == std::vector{Pooling::first};
  std::vector<std::vector<float>> vectors(inputs.size());
  for_each_batch(inputs, [&](size_t next, std::span<const TypedTokens> batch) {
    const std::vector<float> states =
        finite_values(only_first ? encoder().first_states(batch) : encoder().hidden_states(batch));
    std::span<const float> rest = states;
    for (const TypedTokens& input : batch) {
      const size_t count = (only_first ? 1 : input.tokens.size()) * encoder().spec().width;
      vectors[next++] = vector_of(rest.first(count));
      rest = rest.subspan(count);
    }
  });
  return vectors;
}

Reranker::Reranker(const Checkpoint& checkpoint, const Mix* mix, Device& device)
    : TextEncoder(checkpoint, described_for(expect_reranker, checkpoint), mix, device) {}

TextEncoder::Prepared Reranker::prepare(std::string_view query, std::string_view text,
                                        Overflow overflow) const {
  const std::vector<Token> first = tokens_of(settings().prompt, query);
  const std::vector<Token> second = tokens_of("", text);
  const int64_t length = std::ssize(first) + std::ssize(second);
  const int64_t specials = std::ssize(tokenizer().frame({}, {}).tokens);
  if (overflow == Overflow::refuse && std::ssize(first) + specials > settings().limit) {
    fail(Fault::argument, "the query alone, of {} tokens, is over the model's limit of {}",
         std::ssize(first) + specials, settings().limit);
  }
  const int64_t room = room_for(length, specials, overflow);
  // The shorter keeps up to half of the room, as in the tokenizers library.
  const int64_t of_shorter = std::min<int64_t>({std::ssize(first), std::ssize(second), room / 2});
  const int64_t of_first = first.size() > second.size() ? room - of_shorter : of_shorter;
  return {checked(tokenizer().frame(kept(first, of_first), kept(second, room - of_first))),
          length - room};
}

std::vector<float> Reranker::score(std::span<const TypedTokens> inputs) const {
  const Activation activation = settings().sigmoid ? Activation::sigmoid : Activation::none;
  std::vector<float> scores(inputs.size());
  for_each_batch(inputs, [&](size_t next, std::span<const TypedTokens> batch) {
    for (const float logit : finite_values(encoder().logits(batch))) {
      scores[next++] = static_cast<float>(activate(activation, logit));
    }
  });
  return scores;
}

}  // namespace sprat
