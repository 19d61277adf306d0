#include "sprat/generate/generation.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/generate/engine.h"
#include "sprat/text/grammar/token_matcher.h"

namespace sprat {

std::string_view name_of(FinishReason reason) {
  constexpr std::string_view names[] = {"stop", "length", "cancelled"};
  return names[static_cast<int>(reason)];
}

void check_prompt_fits(int64_t length, int64_t context, bool slides) {
  if (length == 0) fail(Fault::argument, "the prompt is empty; give some text to continue");
  if (length >= context && !slides) {
    fail(Fault::argument,
         "the prompt has {} tokens, which leaves no room in a context of {}; shorten it or use a "
         "longer context",
         length, context);
  }
}

Generation::Generation(Sequence& sequence, std::span<const Token> prompt, GenerationOptions options)
    : sequence_(sequence),
      options_(std::move(options)),
      sampler_(options_.sampling, prompt),
      stream_(options_.stops),
      most_tokens_(std::min(options_.max_tokens.value_or(INT64_MAX),
                            sequence.engine().context() - std::ssize(prompt))) {
  const Engine& engine = sequence.engine();
  check_prompt_fits(std::ssize(prompt), engine.context(), engine.slides_context());
  if (engine.slides_context()) {
    most_tokens_ = options_.max_tokens.value_or(usual_sliding_tokens);
    dropped_ = std::max<int64_t>(0, std::ssize(prompt) - engine.context());
    prompt = prompt.subspan(dropped_);
    options_.marks.clear();
    options_.drafter = nullptr;  // each guess would need a window of its own
  }
  if (most_tokens_ <= 0) {
    completion_.finish_reason = FinishReason::length;
    return;
  }
  if (options_.grammar) matcher_ = std::make_unique<TokenMatcher>(options_.grammar, options_.spell);
  if (matcher_ && matcher_->is_exhausted()) {
    completion_.finish_reason = FinishReason::stop;
    return;
  }
  // The last token is evaluated even if it is there, because its logits are needed.
  const auto reusable = prompt.first(prompt.size() - 1);
  sequence.truncate(common_length(reusable, sequence.tokens()));
  reused_tokens_ = sequence.cached();
  sequence.mark_all_from(std::nullopt);
  options_.marks.push_back(std::ssize(reusable));  // for another answer, or this in other tokens
  for (const int64_t length : options_.marks) sequence.mark(length);
  if (options_.drafter) {
    options_.drafter->mark(options_.marks);
    sequence.watch(options_.drafter->watcher());
  }
  request(prompt.subspan(sequence.size()), 1);
}

Generation::~Generation() {
  if (!done()) sequence_.truncate(sequence_.size());
  if (options_.drafter) sequence_.watch({});
}

void Generation::cancel() {
  if (done()) return;
  sequence_.truncate(sequence_.size());
  finish(FinishReason::cancelled);
}

const Completion& Generation::completion() const {
  if (failure_) std::rethrow_exception(failure_);
  return completion_;
}

void Generation::request(std::span<const Token> tokens, int64_t wanted) {
  const auto on_logits = [this](int64_t position, std::span<const float> logits) {
    receive(position, [&] { return sample(position, logits); });
  };
  const auto on_top_token = [this](int64_t position, Token token) {
    receive(position, [token] { return token; });
  };
  const bool needs_logits =
      options_.logprobs || options_.on_token || matcher_ || !sampler_.takes_top_token();
  sequence_.append(tokens, wanted, on_logits, needs_logits ? TopTokenHandler() : on_top_token);
}

void Generation::receive(int64_t position, FunctionRef<Token()> choose) {
  try {
    advance(position, choose());
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (done()) sequence_.truncate(position + 1);  // drops any drafts, and their logits
}

// Every token that stays moves to another position, so nothing in the cache is of use.
void Generation::slide_to(Token token) {
  std::vector<Token> window = sequence_.tokens();
  window.push_back(token);
  ++dropped_;
  sequence_.truncate(0);
  request(std::span(window).subspan(1), 1);
}

void Generation::request_after(int64_t position, Token token) {
  if (position + 1 == sequence_.engine().context()) return slide_to(token);
  if (position + 1 < sequence_.size() && sequence_.tokens()[position + 1] == token) {
    ++completion_.accepted_drafts;
    return;  // its logits are already on their way
  }
  sequence_.truncate(position + 1);
  sequence_.append({&token, 1});
  std::vector<Token> drafts;
  if (options_.drafter) {
    drafts = options_.drafter->draft(sequence_.tokens(),
                                     most_tokens_ - std::ssize(completion_.tokens) - 1);
    const auto unknown = [&](Token draft) { return draft >= sequence_.engine().vocabulary(); };
    drafts.erase(std::ranges::find_if(drafts, unknown), drafts.end());
  }
  sequence_.mark_all_from(drafts.empty() ? std::nullopt : std::optional(sequence_.size()));
  request(drafts, 1 + std::ssize(drafts));
}

Token Generation::sample(int64_t position, std::span<const float> logits) {
  const Token token =
      sampler_.sample(logits, dropped_ + position, matcher_ ? &matcher_->allowed() : nullptr);
  if (options_.logprobs) completion_.logprobs.push_back(log_probability(logits, token));
  if (options_.on_token) options_.on_token(token, logits);
  return token;
}

void Generation::advance(int64_t position, Token token) {
  sampler_.accept(token);
  if (matcher_) matcher_->accept(token);
  completion_.tokens.push_back(token);
  const bool is_end =
      matcher_ ? matcher_->had_end_token() : std::ranges::count(options_.end_tokens, token) != 0;
  if (is_end) return finish(FinishReason::stop);

  if (options_.spell) {
    const std::string_view bytes = options_.spell(token, !has_bytes_);
    has_bytes_ = has_bytes_ || !options_.spell(token, false).empty();
    emit(stream_.push(bytes));
  }
  if (done()) return;  // cancelled by on_text
  if (stream_.stopped() || (matcher_ && matcher_->is_exhausted()))
    return finish(FinishReason::stop);
  if (std::ssize(completion_.tokens) == most_tokens_) return finish(FinishReason::length);
  request_after(position, token);
}

void Generation::emit(const std::string& text) {
  completion_.text += text;
  if (options_.on_text && !text.empty()) options_.on_text(text);
}

void Generation::finish(FinishReason reason) {
  completion_.finish_reason = reason;
  emit(stream_.finish());
}

}  // namespace sprat
