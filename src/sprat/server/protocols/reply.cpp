#include "sprat/server/protocols/reply.h"

#include "sprat/base/strings.h"

namespace sprat::server {
namespace {

// Each takes some hundreds of bytes to write out, and the other limits allow billions.
void expect_few_scores(size_t count) {
  constexpr size_t most_scores = 1 << 20;
  if (count <= most_scores) return;
  throw Refusal(400,
                formatted("a reply may have at most {} log-probabilities; ask for fewer at once",
                          most_scores),
                "logprobs");
}

// Known before any work is done, unlike those of the tokens that will be generated.
size_t prompt_score_count(const Task& task, int64_t vocabulary) {
  if (!task.scores_prompt) return 0;
  size_t tokens = 0;
  for (const Prompt& prompt : task.prompts) tokens += prompt.tokens.size() - 1;
  return tokens * task.choices_each * (1 + std::min(task.likeliest.value_or(0), vocabulary));
}

}  // namespace

std::string Answer::joined(ReplyEvent::Kind kind) const {
  std::string text;
  for (const Block& block : blocks) text += block.kind == kind ? block.text : "";
  return text;
}

Reply::Reply(const Call& call, const ServedModel& model, std::string id)
    : model_(model),
      id_(std::move(id)),
      visit_(call.visit),
      streams_(call.body["stream"].boolean_or(false)) {}

void Reply::start(const Field& body, Task task, const MakeParser& make_parser) {
  body.expect_all_read();
  // No context bounds its work.
  constexpr int64_t most_sliding_tokens = 4096;
  if (model_.text->slides_context() && task.options.max_tokens > most_sliding_tokens) {
    throw Refusal(400,
                  formatted("a model whose window slides gives at most {} tokens, not {}",
                            most_sliding_tokens, *task.options.max_tokens),
                  "max_tokens", "request_limit_exceeded");
  }
  expect_few_scores(prompt_score_count(task, model_.text->vocabulary()));
  task.adapter = model_.adapter;
  task_ = std::make_shared<Task>(std::move(task));
  unended_ = task_->choices();
  scores_taken_.resize(unended_);
  for (size_t i = 0; i < unended_; ++i) {
    answers_.push_back({.index = i});
    if (make_parser) parsers_.push_back(make_parser());
  }
  if (streams_) {
    const std::lock_guard lock(mutex_);
    visit_->begin_stream([weak = weak_from_this()] {
      const std::shared_ptr<Reply> reply = weak.lock();
      if (!reply) return;
      const std::lock_guard held(reply->mutex_);
      if (reply->unended_ > 0) reply->on_silence();
    });
    on_start();
  }
  model_.text->batcher().submit(task_, shared_from_this());
}

void Reply::score(size_t choice, TokenScore&& score) {
  const std::lock_guard lock(mutex_);
  score_count_ += 1 + score.likeliest.size();
  expect_few_scores(score_count_);
  answers_[choice].scores.push_back(std::move(score));
}

void Reply::text(size_t choice, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (!parsers_.empty()) return add(answers_[choice], parsers_[choice]->push(text));
  add(answers_[choice], {{ReplyEvent::Kind::content, std::string(text)}});
}

void Reply::add(Answer& answer, const std::vector<ReplyEvent>& events) {
  using Kind = ReplyEvent::Kind;
  for (const auto& [kind, text] : events) {
    if (kind == Kind::call ||
        (kind != Kind::arguments && (answer.blocks.empty() || answer.blocks.back().kind != kind))) {
      if (streams_ && !answer.blocks.empty()) on_block_end(answer);
      // Mistral's templates take back no other id than nine letters and digits.
      answer.blocks.push_back(kind == Kind::call ? Block{kind, "", text, new_id("", 9)}
                                                 : Block{kind, "", "", new_id("")});
      if (streams_) on_block_start(answer);
    }
    if (kind == Kind::call) continue;
    answer.blocks.back().text += text;
    if (streams_) on_block_text(answer, text);
  }
}

void Reply::finish(size_t choice, const Ending& ending) {
  const std::lock_guard lock(mutex_);
  Answer& answer = answers_[choice];
  unless_failed([&] {
    if (!parsers_.empty()) add(answer, parsers_[choice]->finish());
  });
  answer.ending = ending;
  unless_failed([&] {
    if (streams_ && !answer.blocks.empty()) on_block_end(answer);
    if (streams_) on_answer_end(answer);
  });
  end_choice();
}

void Reply::fail(size_t /*choice*/, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  unless_failed([&] { std::rethrow_exception(failure); });
  end_choice();
}

void Reply::unless_failed(FunctionRef<void()> work) {
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = Refusal::of(std::current_exception());
    failed_ = true;
  }
}

void Reply::end_choice() {
  if (--unended_ > 0) return;
  const Usage used = usage();
  visit_->remark(formatted("{} prompt tokens ({} cached), {} generated", used.prompt, used.cached,
                           used.generated));
  if (streams_) {
    unless_failed([&] { on_end(); });
    if (failure_) on_failure(*failure_);
    return visit_->end_stream(failure_ ? failure_->status : 200);
  }
  HttpResponse response;
  if (!visit_->abandoned()) unless_failed([&] { response.body = dumped(whole()); });
  failure_ ? visit_->refuse(*failure_) : visit_->respond(std::move(response));
}

std::span<const TokenScore> Reply::take_scores(const Answer& answer) {
  return std::span(answer.scores)
      .subspan(std::exchange(scores_taken_[answer.index], answer.scores.size()));
}

const Answer& Reply::first_unended() const {
  return *std::ranges::find_if(answers_, [](const Answer& answer) { return !answer.ending; });
}

// A prompt counts once, however many choices continue it.
Usage Reply::usage() const {
  Usage sum;
  for (const Answer& answer : answers_) {
    const bool is_first = answer.index % task_->choices_each == 0;
    if (is_first) sum.prompt += std::ssize(task_->prompt_of(answer.index).tokens);
    if (is_first && answer.ending) sum.cached += answer.ending->cached_tokens;
    if (answer.ending) sum.generated += std::ssize(answer.ending->output);
  }
  return sum;
}

}  // namespace sprat::server
