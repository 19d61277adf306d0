#include "sprat/c_api.h"

#include <cxxabi.h>

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/runtime/model.h"
#include "sprat/runtime/ticket.h"
#include "sprat/sprat.h"

struct SpratModel : sprat::Model {};

struct SpratSequence {
  explicit SpratSequence(std::shared_ptr<sprat::TextModel> of) : model(std::move(of)) {
    model->keep_more(1);
  }
  SpratSequence(const SpratSequence&) = delete;
  ~SpratSequence() { model->keep_more(-1); }

  std::shared_ptr<sprat::TextModel> model;
  std::vector<sprat::Token> tokens;
  std::vector<float> logits;
};

namespace sprat {
namespace {

struct TooSmall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Not a string, so that reporting a lack of memory needs none.
thread_local char latest_message[1024] = "";

SpratStatus failed(SpratStatus status, std::string_view message) {
  latest_message[message.copy(latest_message, sizeof latest_message - 1)] = '\0';
  return status;
}

SpratStatus status_of(FunctionRef<void()> work) {
  constexpr SpratStatus of_fault[] = {SPRAT_ERROR_ARGUMENT,    SPRAT_ERROR_FILE,
                                      SPRAT_ERROR_UNSUPPORTED, SPRAT_ERROR_NETWORK,
                                      SPRAT_ERROR_RESOURCE,    SPRAT_ERROR_NUMERIC};
  try {
    work();
    return SPRAT_OK;
  } catch (const Error& error) {
    return failed(of_fault[static_cast<int>(error.fault())], error.what());
  } catch (const TooSmall& error) {
    return failed(SPRAT_ERROR_CAPACITY, error.what());
  } catch (const std::bad_alloc&) {
    return failed(SPRAT_ERROR_RESOURCE, "out of memory");
  } catch (const std::exception& error) {
    return failed(SPRAT_ERROR_OTHER, error.what());
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // the thread is being cancelled, which must not be stopped
#endif
  } catch (...) {
    return failed(SPRAT_ERROR_OTHER, "a callback threw an exception");
  }
}

template <class T>
T* given(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(Fault::argument, "{} must not be null", name);
  return pointer;
}

template <class T>
std::span<const T> items(const T* first, size_t length, std::string_view name) {
  return {length == 0 ? first : given(first, name), length};
}

template <class Struct>
Struct& sized(Struct* pointer, std::string_view name) {
  if (given(pointer, name)->size != sizeof(Struct)) {
    fail(Fault::argument, "{}.size should be {}, the struct's size in sprat {}, not {}", name,
         sizeof(Struct), version(), pointer->size);
  }
  return *pointer;
}

template <class Struct>
Struct sized_or_zeros(const Struct* pointer, std::string_view name) {
  return pointer == nullptr ? Struct{} : sized(pointer, name);
}

std::optional<std::string> optional_text(const char* text) {
  return text == nullptr ? std::nullopt : std::optional<std::string>(text);
}

std::optional<int64_t> unless_zero(int64_t number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

void claim_room(size_t needed, const void* buffer, size_t capacity, size_t* count) {
  *given(count, "count") = needed;
  if (needed > capacity) {
    throw TooSmall(formatted("the result has {} elements, and the buffer {}", needed, capacity));
  }
  if (needed > 0) given(buffer, "the buffer");
}

template <class T>
void hand_over(std::span<const T> result, T* buffer, size_t capacity, size_t* count) {
  claim_room(result.size(), buffer, capacity, count);
  std::ranges::copy(result, buffer);
}

Sampling sampling_of(const TextModel& model, const SpratSampling* chosen) {
  Sampling sampling = model.default_sampling;
  sampling.seed = chosen == nullptr ? random_seed() : sized(chosen, "sampling").seed;
  if (chosen == nullptr) return sampling;
  sampling.temperature = chosen->temperature;
  sampling.top_k = chosen->top_k;
  sampling.top_p = chosen->top_p;
  sampling.min_p = chosen->min_p;
  sampling.repetition_penalty = chosen->repetition_penalty;
  return sampling;
}

AnswerOptions answer_options(const TextModel& model, const SpratGenerateOptions* chosen) {
  const SpratGenerateOptions options = sized_or_zeros(chosen, "options");
  AnswerOptions answer = {.sampling = sampling_of(model, options.sampling),
                          .max_tokens = unless_zero(options.max_tokens),
                          .schema = optional_text(options.schema)};
  answer.seed = answer.sampling.seed;
  for (const char* stop : items(options.stops, options.stop_count, "stops")) {
    answer.stops.emplace_back(given(stop, "a stop string"));
  }
  return answer;
}

void stream(TextModel& model, Request request, SpratTextCallback on_text, void* user,
            SpratFinish* finish) {
  given(on_text, "on_text");
  Ticket ticket(model, std::move(request), true);
  while (true) {
    ticket.wait();
    const std::vector<std::string> pieces = ticket.take_pieces();
    if (pieces.empty()) break;
    for (const std::string& piece : pieces) {
      if (on_text(piece.c_str(), piece.size(), user)) continue;
      if (finish != nullptr) *finish = SPRAT_FINISH_CANCELLED;
      return;
    }
  }
  const bool is_cut = ticket.take_delivery().ending.reason == FinishReason::length;
  if (finish != nullptr) *finish = is_cut ? SPRAT_FINISH_LENGTH : SPRAT_FINISH_STOP;
}

const std::vector<float>& own_logits(const SpratSequence* sequence) {
  if (given(sequence, "sequence")->tokens.empty()) {
    fail(Fault::argument, "the sequence is empty, so it has no logits; evaluate some tokens first");
  }
  return sequence->logits;
}

std::vector<std::vector<float>> embeddings(const Model& model, std::span<const std::string> texts,
                                           bool truncates) {
  if (!model.text) return model.as_embedder().embed(model.encoder_inputs(texts, truncates));
  std::vector<Ticket> tickets;
  for (Request& request : embedding_requests(*model.text, texts, truncates)) {
    tickets.emplace_back(*model.text, std::move(request));
  }
  std::vector<std::vector<float>> vectors;
  vectors.reserve(tickets.size());
  for (Ticket& ticket : tickets) vectors.push_back(ticket.take_delivery().hidden);
  return vectors;
}

}  // namespace
}  // namespace sprat

using namespace sprat;

const char* sprat_error_message(void) { return latest_message; }

const char* sprat_version(void) { return version(); }

SpratStatus sprat_set_thread_count(int count) {
  return status_of([&] { set_thread_count(count); });
}

SpratStatus sprat_model_load(const char* name, const SpratLoadOptions* chosen, SpratModel** model) {
  return status_of([&] {
    *given(model, "model") = nullptr;
    const SpratLoadOptions load = sized_or_zeros(chosen, "options");
    ModelOptions options;
    options.quant = optional_text(load.quant);
    options.kv = optional_text(load.kv);
    options.context = unless_zero(load.context);
    options.device.name = optional_text(load.device);
    options.device.layers = unless_zero(load.gpu_layers);
    options.chat_template = optional_text(load.template_path);
    options.weights.notice = [&](const std::string& line) {
      if (load.notice != nullptr) load.notice(line.c_str(), load.user);
    };
    options.check();
    LocateOptions locate = {.notice = options.weights.notice};
    locate.model_type = optional_text(load.model_type).value_or("");
    *model = new SpratModel{load_model(open_any_model(given(name, "name"), locate), options)};
  });
}

void sprat_model_free(SpratModel* model) { delete model; }

SpratStatus sprat_model_info(const SpratModel* model, SpratModelInfo* info) {
  return status_of([&] {
    given(model, "model");
    sized(info, "info") = {sizeof *info,
                           model->context(),
                           model->vocabulary(),
                           model->dimensions(),
                           model->tokenizer().bos().value_or(-1),
                           model->tokenizer().eos().value_or(-1)};
  });
}

SpratStatus sprat_tokenize(const SpratModel* model, const char* text, size_t length,
                           bool add_special, int32_t* tokens, size_t capacity, size_t* count) {
  return status_of([&] {
    const std::string_view whole(items(text, length, "text").data(), length);
    hand_over<Token>(given(model, "model")->tokenizer().encode(whole, {.add_special = add_special}),
                     tokens, capacity, count);
  });
}

SpratStatus sprat_detokenize(const SpratModel* model, const int32_t* tokens, size_t length,
                             char* text, size_t capacity, size_t* count) {
  return status_of([&] {
    const std::string whole = given(model, "model")->detokenize(items(tokens, length, "tokens"));
    hand_over<char>({whole.c_str(), whole.size() + 1}, text, capacity, count);
  });
}

SpratStatus sprat_token_bytes(const SpratModel* model, int32_t token, char* bytes, size_t capacity,
                              size_t* count) {
  return status_of(
      [&] { hand_over<char>(given(model, "model")->token_bytes(token), bytes, capacity, count); });
}

bool sprat_is_end_token(const SpratModel* model, int32_t token) {
  return model != nullptr && model->text &&
         std::ranges::count(model->text->reply_end_tokens, token) != 0;
}

SpratStatus sprat_default_sampling(const SpratModel* model, SpratSampling* sampling) {
  return status_of([&] {
    const Sampling own = sampling_of(given(model, "model")->as_text(), nullptr);
    sized(sampling, "sampling") = {sizeof *sampling, own.temperature,        own.top_k, own.top_p,
                                   own.min_p,        own.repetition_penalty, own.seed};
  });
}

SpratStatus sprat_sequence_new(const SpratModel* model, SpratSequence** sequence) {
  return status_of([&] {
    *given(sequence, "sequence") = nullptr;
    given(model, "model")->as_text();
    *sequence = new SpratSequence(model->text);
  });
}

void sprat_sequence_free(SpratSequence* sequence) { delete sequence; }

SpratStatus sprat_evaluate(SpratSequence* sequence, size_t kept, const int32_t* tokens,
                           size_t length) {
  return status_of([&] {
    std::vector<Token> all = given(sequence, "sequence")->tokens;
    if (kept > all.size()) fail(Fault::argument, "cannot keep {} of {} tokens", kept, all.size());
    all.resize(kept);
    std::ranges::copy(items(tokens, length, "tokens"), std::back_inserter(all));
    TextModel& model = *sequence->model;
    if (!all.empty()) {
      sequence->logits = Ticket(model, evaluation_request(model, all, {})).take_delivery().logits;
    }
    sequence->tokens = std::move(all);
  });
}

size_t sprat_sequence_length(const SpratSequence* sequence) {
  return sequence == nullptr ? 0 : sequence->tokens.size();
}

SpratStatus sprat_logits(const SpratSequence* sequence, float* logits, size_t capacity,
                         size_t* count) {
  return status_of([&] { hand_over<float>(own_logits(sequence), logits, capacity, count); });
}

SpratStatus sprat_sample(const SpratSequence* sequence, const SpratSampling* sampling,
                         const float* logits, size_t count, int32_t* token) {
  return status_of([&] {
    const std::vector<float>& own = own_logits(sequence);
    if (logits != nullptr && count != own.size()) {
      fail(Fault::argument, "there should be {} logits, not {}", own.size(), count);
    }
    Sampler sampler(sampling_of(*sequence->model, sampling), sequence->tokens);
    const int64_t position = std::ssize(sequence->tokens) - 1;
    *given(token, "token") = logits == nullptr ? sampler.sample(own, position)
                                               : sampler.sample_edited({logits, count}, position);
  });
}

SpratStatus sprat_generate(const SpratModel* model, const char* prompt,
                           const SpratGenerateOptions* options, SpratTextCallback on_text,
                           void* user, SpratFinish* finish) {
  return status_of([&] {
    TextModel& text = given(model, "model")->as_text();
    std::vector<Request> requests = continuation_requests(
        text, {text.tokenizer.encode(given(prompt, "prompt"))}, answer_options(text, options));
    stream(text, std::move(requests.front()), on_text, user, finish);
  });
}

SpratStatus sprat_chat(const SpratModel* model, const SpratMessage* messages, size_t length,
                       const SpratGenerateOptions* options, SpratTextCallback on_text, void* user,
                       SpratFinish* finish) {
  return status_of([&] {
    TextModel& text = given(model, "model")->as_text();
    Chat chat(text);
    for (const auto& [role, content] : items(messages, length, "messages")) {
      const std::string name = given(role, "a role");
      if (name != "system" && name != "user" && name != "assistant") {
        fail(Fault::argument, "a role should be system, user or assistant, not {}",
             json_quote(name));
      }
      chat.turns.push_back({name, std::string(utf8_text(given(content, "content"), "a message"))});
    }
    stream(text, reply_request(text, std::move(chat), answer_options(text, options)), on_text, user,
           finish);
  });
}

SpratStatus sprat_embed(const SpratModel* model, const char* const* texts, size_t length,
                        bool truncate, float* vectors, size_t capacity, size_t* count) {
  return status_of([&] {
    claim_room(length * given(model, "model")->dimensions(), vectors, capacity, count);
    std::vector<std::string> all;
    for (const char* text : items(texts, length, "texts")) all.emplace_back(given(text, "a text"));
    for (const std::vector<float>& vector : embeddings(*model, all, truncate)) {
      vectors = std::ranges::copy(vector, vectors).out;
    }
  });
}
