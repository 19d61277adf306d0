#include "sprat/runtime/batcher.h"

#include <algorithm>

#include "sprat/generate/ngram_drafter.h"

namespace sprat {
namespace {

// Guesses are nearly free only while a step is bound by reading the weights for one token.
class LoneDrafter final : public Drafter {
 public:
  LoneDrafter(std::shared_ptr<Drafter> inner, std::function<bool()> is_alone)
      : inner_(std::move(inner)), is_alone_(std::move(is_alone)) {}

  std::vector<Token> draft(std::span<const Token> tokens, int64_t most) override {
    return is_alone_() ? inner_->draft(tokens, most) : std::vector<Token>();
  }
  void mark(std::span<const int64_t> lengths) override { inner_->mark(lengths); }
  HiddenHandler watcher() override { return inner_->watcher(); }

 private:
  std::shared_ptr<Drafter> inner_;
  std::function<bool()> is_alone_;
};

}  // namespace

Batcher::Batcher(Engine& engine, BatcherOptions options)
    : engine_(engine),
      options_(std::move(options)),
      cache_(engine, options_.kept_sequences),
      published_{.pages = engine.pages(), .free_pages = engine.free_pages()},
      thread_([this] { work(); }) {}

Batcher::~Batcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  submitted_.notify_one();
  thread_.join();
}

void Batcher::submit(const std::shared_ptr<const Task>& task,
                     const std::shared_ptr<Listener>& listener) {
  std::list<Job> jobs;
  for (size_t choice = 0; choice < task->choices(); ++choice)
    jobs.push_back({task, listener, choice});
  const std::lock_guard lock(mutex_);
  inbox_.splice(inbox_.end(), jobs);
  submitted_.notify_one();
}

BatcherCounts Batcher::counts() const {
  const std::lock_guard lock(mutex_);
  BatcherCounts counts = published_;
  counts.waiting += std::ssize(inbox_);
  return counts;
}

void Batcher::work() {
  while (await_work()) {
    drop_abandoned();
    // Or else a request with hundreds of choices would keep every later one waiting for them all.
    admit([&](const Job& job) { return !is_running(*job.task); });
    admit([](const Job&) { return true; });
    step();
    reap();
  }
}

bool Batcher::await_work() {
  std::unique_lock lock(mutex_);
  const auto publish = [&] {
    waiting_.splice(waiting_.end(), inbox_);
    published_ = counts_;
    published_.running = std::ssize(running_);
    published_.waiting = std::ssize(waiting_);
    published_.pages = engine_.pages();
    published_.free_pages = engine_.free_pages();
    published_.evaluated_tokens = engine_.evaluated_tokens();
    published_.preemptions = engine_.preemptions();
    return !running_.empty() || !waiting_.empty();
  };
  submitted_.wait(lock, [&] { return publish() || stopping_; });
  return !running_.empty() || !waiting_.empty();
}

bool Batcher::is_abandoned(const Job& job) const {
  return cancels_all_ || job.listener->abandoned();
}

void Batcher::drop_abandoned() {
  waiting_.remove_if([&](const Job& job) {
    if (!is_abandoned(job)) return false;
    ++counts_.cancellations;
    job.listener->finish(job.choice, {.reason = FinishReason::cancelled});
    return true;
  });
  for (auto next = running_.begin(); next != running_.end();) {
    const auto choice = next++;
    if (is_abandoned(choice->job())) settle(choice, true);
  }
}

std::vector<const Sequence*> Batcher::shareable(const Job& job) const {
  std::vector<const Sequence*> sequences;
  for (const RunningChoice& other : running_) {
    const Task& task = *other.job().task;
    if (cache_.enabled() && task.cache_salt == job.task->cache_salt &&
        task.adapter == job.task->adapter) {
      sequences.push_back(&other.sequence());
    }
  }
  return sequences;
}

// Waiting for another's prefill costs less than making it a second time.
bool Batcher::will_be_cached(const Job& job) const {
  return !job.task->scores_prompt &&
         std::ranges::any_of(shareable(job), [&](const Sequence* other) {
           return common_length(job.prompt(), other->tokens()) > other->cached() + page_positions;
         });
}

std::shared_ptr<Drafter> Batcher::lend_drafter() {
  if (!options_.speculates) return nullptr;
  const bool lends = options_.drafter && running_.empty();
  return std::make_shared<LoneDrafter>(lends ? options_.drafter : std::make_shared<NgramDrafter>(),
                                       [this] { return running_.size() == 1; });
}

bool Batcher::is_running(const Task& task) const {
  return std::ranges::any_of(
      running_, [&](const RunningChoice& choice) { return choice.job().task.get() == &task; });
}

void Batcher::admit(FunctionRef<bool(const Job&)> is_due) {
  for (auto job = waiting_.begin();
       job != waiting_.end() && std::ssize(running_) < options_.parallel;) {
    if (!is_due(*job) || will_be_cached(*job)) {
      ++job;
      continue;
    }
    try {
      running_.emplace_back(
          *job,
          cache_.resume(job->prompt(), job->task->cache_salt, job->task->adapter, shareable(*job)),
          lend_drafter());
    } catch (...) {
      job->listener->fail(job->choice, std::current_exception());
    }
    job = waiting_.erase(job);
  }
}

// What a step throws is no one choice's doing, and would only be thrown again.
void Batcher::step() {
  try {
    if (engine_.step()) ++counts_.steps;
  } catch (...) {
    for (const RunningChoice& choice : running_) {
      choice.job().listener->fail(choice.job().choice, std::current_exception());
    }
    running_.clear();
  }
}

void Batcher::reap() {
  for (auto next = running_.begin(); next != running_.end();) settle(next++, false);
}

void Batcher::settle(Running::iterator choice, bool cancels) {
  const Job job = choice->job();
  Ending ending;
  try {
    if (!cancels && !choice->advance()) return;
    ending = choice->ending();
    if (job.task->may_be_continued) {
      cache_.keep(choice->release(), job.task->cache_salt, *options_.also_kept);
    }
  } catch (...) {
    running_.erase(choice);
    return job.listener->fail(job.choice, std::current_exception());
  }
  running_.erase(choice);
  counts_.prompt_tokens += std::ssize(job.prompt());
  counts_.cached_tokens += ending.cached_tokens;
  counts_.generated_tokens += std::ssize(ending.output);
  if (ending.reason == FinishReason::cancelled) ++counts_.cancellations;
  job.listener->finish(job.choice, ending);
}

}  // namespace sprat
