#include "sprat/runtime/running_choice.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/models/encoder/pooling.h"

namespace sprat {
namespace {

void turn_into_embedding(std::vector<float>& state) {
  scale_to_unit_length(state);
  if (!std::ranges::all_of(state, [](float value) { return std::isfinite(value); })) {
    fail(Fault::numeric,
         "the model gave an embedding that holds NaN or infinity; its weights may be damaged, or "
         "its values may need an f32 cache (--kv f32)");
  }
}

}  // namespace

RunningChoice::RunningChoice(Job job, Sequence sequence, std::shared_ptr<Drafter> drafter)
    : job_(std::move(job)), sequence_(std::move(sequence)), drafter_(std::move(drafter)) {
  if (job_.task->evaluation) {
    evaluate(*job_.task->evaluation);
  } else {
    job_.task->scores_prompt ? score_prompt() : generate();
  }
}

void RunningChoice::guarded(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void RunningChoice::score_prompt() {
  const std::span scored = std::span(job_.prompt()).first(job_.prompt().size() - 1);
  sequence_.truncate(0);
  sequence_.append(
      scored, std::ssize(scored), [this](int64_t position, std::span<const float> logits) {
        guarded([&] {
          job_.listener->score(
              job_.choice, score_token(logits, job_.prompt()[position + 1], *job_.task->likeliest));
        });
      });
}

void RunningChoice::evaluate(const Evaluation& wanted) {
  const std::span prompt = job_.prompt();
  sequence_.truncate(std::min(sequence_.size(), std::ssize(prompt) - wanted.rows));
  reused_tokens_ = sequence_.cached();
  if (wanted.hidden != Evaluation::Hidden::unwanted) {
    sequence_.watch(
        [this, wanted](std::span<const Token> tokens, int64_t first, const Tensor& states) {
          const int64_t count = states.shape()[0];
          if (first + count < std::ssize(tokens)) return;
          guarded([&] {
            std::vector<float> state;
            states.rows(count - 1, 1).copy_to_host(state);
            if (wanted.hidden == Evaluation::Hidden::unit) turn_into_embedding(state);
            job_.listener->hidden(job_.choice, std::move(state));
          });
        });
  }
  sequence_.append(prompt.subspan(sequence_.size()), wanted.rows,
                   [this](int64_t, std::span<const float> row) {
                     guarded([&] { job_.listener->logits(job_.choice, row); });
                   });
}

void RunningChoice::generate() {
  const Task& task = *job_.task;
  GenerationOptions options = task.options;
  // Far apart, so that no choice repeats that of a neighbouring seed.
  options.sampling.seed += job_.choice % task.choices_each * 0x9E3779B97F4A7C15;
  options.marks = task.prompt_of(job_.choice).marks;
  options.drafter = std::move(drafter_);
  options.on_text = [this](std::string_view text) { job_.listener->text(job_.choice, text); };
  if (task.likeliest) {
    options.on_token = [this](Token token, std::span<const float> logits) {
      job_.listener->score(job_.choice, score_token(logits, token, *job_.task->likeliest));
    };
  }
  generation_.emplace(sequence_, job_.prompt(), std::move(options));
}

bool RunningChoice::advance() {
  if (failure_) std::rethrow_exception(failure_);
  if (job_.task->evaluation) return !sequence_.busy();
  if (!generation_ && !sequence_.busy()) generate();
  return generation_ && generation_->completion().finish_reason;
}

Ending RunningChoice::ending() {
  if (!generation_) {
    const bool is_whole = job_.task->evaluation && !sequence_.busy();
    return {.reason = is_whole ? FinishReason::stop : FinishReason::cancelled,
            .cached_tokens = reused_tokens_};
  }
  generation_->cancel();
  const Completion& completion = generation_->completion();
  return {*completion.finish_reason, std::string(generation_->stop()),
          job_.task->scores_prompt ? 0 : generation_->reused_tokens(), completion.tokens,
          completion.logprobs};
}

Sequence RunningChoice::release() {
  generation_.reset();
  sequence_.watch({});
  sequence_.truncate(sequence_.size());
  return std::move(sequence_);
}

}  // namespace sprat
