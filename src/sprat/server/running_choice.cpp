#include "sprat/server/running_choice.h"

namespace sprat::server {

RunningChoice::RunningChoice(Job job, Sequence sequence, std::shared_ptr<Drafter> drafter)
    : job_(std::move(job)), sequence_(std::move(sequence)), drafter_(std::move(drafter)) {
  job_.task->scores_prompt ? score_prompt() : generate();
}

void RunningChoice::score_prompt() {
  const std::span scored = std::span(job_.prompt()).first(job_.prompt().size() - 1);
  sequence_.truncate(0);
  sequence_.append(
      scored, std::ssize(scored), [this](int64_t position, std::span<const float> logits) {
        try {
          job_.listener->score(
              job_.choice, score_token(logits, job_.prompt()[position + 1], *job_.task->likeliest));
        } catch (...) {
          failure_ = std::current_exception();
        }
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
  if (!generation_ && !sequence_.busy()) generate();
  return generation_ && generation_->completion().finish_reason;
}

Ending RunningChoice::ending() {
  if (!generation_) return {.reason = FinishReason::cancelled};
  generation_->cancel();
  const Completion& completion = generation_->completion();
  return {*completion.finish_reason, std::string(generation_->stop()),
          std::ssize(completion.tokens),
          job_.task->scores_prompt ? 0 : generation_->reused_tokens()};
}

Sequence RunningChoice::release() {
  generation_.reset();
  sequence_.truncate(sequence_.size());
  return std::move(sequence_);
}

}  // namespace sprat::server
