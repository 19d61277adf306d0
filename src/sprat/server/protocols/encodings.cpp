// /v1/embeddings and /v1/rerank.
#include <openssl/evp.h>

#include <numeric>

#include "sprat/base/error.h"
#include "sprat/models/encoder/pooling.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

struct EncoderInputs {
  std::vector<TypedTokens> all;
  int64_t tokens = 0;

  void add(const Field& blamed, FunctionRef<TextEncoder::Prepared()> prepare) {
    try {
      tokens += std::ssize(all.emplace_back(prepare().input).tokens);
    } catch (const Error& error) {
      if (error.fault() != Fault::argument) throw;
      blamed.refuse(formatted("cannot be read: {}", error.what()));
    }
  }
};

Overflow read_overflow(const Field& body) {
  return body["truncate"].boolean_or(false) ? Overflow::truncate : Overflow::refuse;
}

// Evaluates a few inputs and then goes to the back of the queue, so that a large request does not
// hold up the others, and a client that has left stops costing soon.
template <class Evaluate, class Write>
struct EncoderJob {
  Workers& workers;
  std::shared_ptr<Visit> visit;
  EncoderInputs inputs;
  Evaluate evaluate;
  Write write;
  std::invoke_result_t<Evaluate, std::span<const TypedTokens>> results;

  void operator()() {
    constexpr size_t piece_tokens = 8192;
    const std::shared_ptr<Visit> own = visit;  // which outlasts a move of this job
    try {
      if (own->abandoned()) return own->respond({});
      const auto left = std::span(inputs.all).subspan(results.size());
      size_t count = 0;
      for (size_t tokens = 0; count < left.size() && tokens < piece_tokens; ++count)
        tokens += left[count].tokens.size();
      std::ranges::move(evaluate(left.first(count)), std::back_inserter(results));
      if (count < left.size()) return workers.post(std::move(*this));
      Body reply = write(results);
      reply["usage"] = {{"prompt_tokens", inputs.tokens}, {"total_tokens", inputs.tokens}};
      own->respond({.body = dumped(reply)});
    } catch (...) {
      own->refuse(Refusal::of(std::current_exception()));
    }
  }
};

template <class Evaluate, class Write>
void encode_later(const Call& call, EncoderInputs inputs, Evaluate evaluate, Write write) {
  call.body.expect_all_read();
  call.visit->remark(formatted("{} tokens", inputs.tokens));
  call.encoding.post(EncoderJob<Evaluate, Write>{call.encoding, call.visit, std::move(inputs),
                                                 std::move(evaluate), std::move(write)});
}

std::string base64_of(std::span<const float> values) {
  std::string text(4 * ceil_div(static_cast<int64_t>(values.size_bytes()), 3), ' ');
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()),
                  reinterpret_cast<const uint8_t*>(values.data()),
                  static_cast<int>(values.size_bytes()));
  return text;
}

}  // namespace

void embeddings(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::embedding);
  const Embedder& embedder = *model.embedder;
  const Field input = body["input"];
  const Overflow overflow = read_overflow(body);
  EncoderInputs inputs;
  if (input.value().is_array() && !input.value().empty() && !input.value().front().is_string()) {
    // Clients that send ids take them from OpenAI's own vocabulary.
    input.refuse(
        "should be text, not token ids; in LangChain, set check_embedding_ctx_length=False");
  }
  for (const Field& text :
       input.value().is_array() ? input.items(most_inputs) : std::vector{input}) {
    inputs.add(text, [&] { return embedder.prepare(text.text(), overflow); });
  }
  if (inputs.all.empty()) input.refuse("should have at least one text");
  const int64_t full = embedder.settings().dimensions;
  const int64_t kept = body["dimensions"].optional_integer(1, full).value_or(full);
  const bool as_base64 = body["encoding_format"].present() &&
                         body["encoding_format"].one_of({"float", "base64"}) == "base64";
  body.ignore({"user"});

  const auto write = [=, &model](std::vector<std::vector<float>>& vectors) -> Body {
    Body data = Body::array();
    for (std::vector<float>& vector : vectors) {
      vector.resize(kept);
      if (kept < full && model.embedder->settings().normalises) scale_to_unit_length(vector);
      data.push_back({{"object", "embedding"},
                      {"index", data.size()},
                      {"embedding", as_base64 ? Body(base64_of(vector)) : Body(vector)}});
    }
    return {{"object", "list"}, {"model", model.id}, {"data", std::move(data)}};
  };
  encode_later(
      call, std::move(inputs),
      [&embedder](std::span<const TypedTokens> some) { return embedder.embed(some); }, write);
}

void rerank(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::reranking);
  const Reranker& reranker = *model.reranker;
  const std::string& query = body["query"].text();
  const Overflow overflow = read_overflow(body);
  EncoderInputs inputs;
  std::vector<std::string> texts;
  const std::vector<Field> documents = body["documents"].items(most_inputs);
  expect_repeatable(body["query"], documents.size());
  for (const Field& document : documents) {
    texts.push_back((document.value().is_object() ? document["text"] : document).text());
    inputs.add(document, [&] { return reranker.prepare(query, texts.back(), overflow); });
  }
  if (texts.empty()) body["documents"].refuse("should have at least one text");
  const size_t count = std::min<size_t>(
      texts.size(), body["top_n"].optional_integer(1, INT32_MAX).value_or(INT32_MAX));
  if (!body["return_documents"].boolean_or(false)) texts.clear();

  const auto write = [count, texts = std::move(texts),
                      &model](const std::vector<float>& scores) -> Body {
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return scores[i]; });
    Body results = Body::array();
    for (const size_t i : std::span(order).first(count)) {
      results.push_back({{"index", i}, {"relevance_score", scores[i]}});
      if (!texts.empty()) results.back()["document"] = {{"text", texts[i]}};
    }
    return {{"id", new_id("rerank-")}, {"model", model.id}, {"results", std::move(results)}};
  };
  encode_later(
      call, std::move(inputs),
      [&reranker](std::span<const TypedTokens> some) { return reranker.score(some); }, write);
}

}  // namespace sprat::server
