#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "sprat/base/function_ref.h"
#include "sprat/runtime/prefix_cache.h"
#include "sprat/runtime/running_choice.h"

namespace sprat {

struct BatcherOptions {
  /// The most choices that are generated at once. Others wait.
  int64_t parallel = 16;
  /// How many finished sequences are kept for their prefixes. With none, no pages are shared.
  int64_t kept_sequences = 64;
  /// How many more are kept, which any thread may change at any time.
  std::shared_ptr<std::atomic<int64_t>> also_kept = std::make_shared<std::atomic<int64_t>>();
  /// Whether to guess ahead from repeated text, while a choice runs alone.
  bool speculates = true;
  /// A better drafter, which is lent to one choice at a time. May be null.
  std::shared_ptr<Drafter> drafter;
};

struct BatcherCounts {
  int64_t running = 0;
  int64_t waiting = 0;
  int64_t pages = 0;
  int64_t free_pages = 0;
  // Totals since the start.
  int64_t steps = 0;
  int64_t evaluated_tokens = 0;
  int64_t preemptions = 0;
  int64_t prompt_tokens = 0;
  int64_t cached_tokens = 0;
  int64_t generated_tokens = 0;
  int64_t cancellations = 0;
};

/// The thread that owns an Engine. Choices join and leave between its steps.
class Batcher {
 public:
  /// Nothing else may use the engine from now on.
  Batcher(Engine& engine, BatcherOptions options);
  /// Finishes every task first.
  ~Batcher();

  /// Any thread may call these three.
  void submit(const std::shared_ptr<const Task>& task, const std::shared_ptr<Listener>& listener);
  BatcherCounts counts() const;
  /// Cancels every task, and any that comes later.
  void cancel_all() { cancels_all_ = true; }

 private:
  using Running = std::list<RunningChoice>;

  void work();
  bool await_work();
  bool is_abandoned(const Job& job) const;
  void drop_abandoned();
  bool is_running(const Task& task) const;
  void admit(FunctionRef<bool(const Job&)> is_due);
  bool will_be_cached(const Job& job) const;
  std::vector<const Sequence*> shareable(const Job& job) const;
  std::shared_ptr<Drafter> lend_drafter();
  void step();
  void reap();
  /// Removes a choice if it has ended or failed, or is to be cancelled, and tells its listener.
  void settle(Running::iterator choice, bool cancels);

  Engine& engine_;
  BatcherOptions options_;
  PrefixCache cache_;
  std::list<Job> waiting_;
  Running running_;
  BatcherCounts counts_;

  mutable std::mutex mutex_;
  std::condition_variable submitted_;
  std::list<Job> inbox_;
  BatcherCounts published_;
  bool stopping_ = false;
  std::atomic<bool> cancels_all_ = false;

  std::thread thread_;
};

}  // namespace sprat
