#include "sprat/generate/sequence.h"

#include <algorithm>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/generate/engine.h"

namespace sprat {

int64_t common_length(std::span<const Token> one, std::span<const Token> other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

void expect_tokens(std::span<const Token> tokens, int64_t vocabulary) {
  for (const Token token : tokens) {
    if (token >= 0 && token < vocabulary) continue;
    fail(Fault::argument,
         "a token's id should be from 0 to {}, not {}; does the tokenizer match the model?",
         vocabulary - 1, token);
  }
}

void expect_within_context(int64_t length, int64_t context) {
  if (length <= context) return;
  fail(Fault::argument, "{} tokens do not fit in a context of {}", length, context);
}

Sequence::Sequence(Engine& engine, int32_t adapter) : engine_(&engine) {
  if (const int64_t count = engine.decoder_.adapter_count(); adapter < 0 || adapter >= count) {
    fail(Fault::argument, "an adapter's number should be from 0 to {}, not {}", count - 1, adapter);
  }
  id_ = engine.scheduler_.open(adapter);
}

Sequence::Sequence(Sequence&& other) noexcept
    : engine_(std::exchange(other.engine_, nullptr)), id_(other.id_) {}

Sequence::~Sequence() {
  if (engine_ == nullptr) return;
  engine_->handlers_.erase(id_);
  engine_->watchers_.erase(id_);
  engine_->scheduler_.close(id_);
}

const std::vector<Token>& Sequence::tokens() const { return engine_->scheduler_.tokens(id_); }

int32_t Sequence::adapter() const { return engine_->scheduler_.adapter(id_); }

bool Sequence::busy() const { return engine_->scheduler_.busy(id_); }

void Sequence::append(std::span<const Token> tokens, int64_t wanted, LogitsHandler handler,
                      TopTokenHandler shortcut) {
  const int64_t length = size() + std::ssize(tokens);
  expect_within_context(length, engine_->context());
  if (wanted < 0 || wanted > length) {
    fail(Fault::argument, "cannot give logits for {} of {} tokens", wanted, length);
  }
  expect_tokens(tokens, engine_->vocabulary());
  engine_->handlers_.erase(id_);
  if (handler) {
    engine_->handlers_[id_] = std::make_shared<Engine::Handlers>(
        Engine::Handlers{std::move(handler), std::move(shortcut)});
  }
  engine_->scheduler_.append(id_, tokens, wanted);
}

std::vector<float> Sequence::logits() {
  // Shared with the handler, which stays behind if a step throws.
  const auto result = std::make_shared<std::vector<float>>();
  append({}, 1,
         [result](int64_t, std::span<const float> row) { result->assign(row.begin(), row.end()); });
  while (busy()) engine_->step();
  return std::move(*result);
}

void Sequence::truncate(int64_t length) {
  if (length < 0 || length > size()) {
    fail(Fault::argument, "cannot keep {} of {} tokens", length, size());
  }
  engine_->handlers_.erase(id_);
  engine_->scheduler_.truncate(id_, length);
}

int64_t Sequence::cached() const { return engine_->scheduler_.cached(id_); }

void Sequence::mark(int64_t length) { engine_->scheduler_.mark(id_, length); }

void Sequence::mark_all_from(std::optional<int64_t> length) {
  engine_->scheduler_.mark_all_from(id_, length.value_or(INT64_MAX));
}

void Sequence::watch(HiddenHandler handler) {
  engine_->watchers_.erase(id_);
  if (handler) engine_->watchers_[id_] = std::move(handler);
}

Sequence Sequence::fork() const { return {engine_->scheduler_.fork(id_), *engine_}; }

}  // namespace sprat
