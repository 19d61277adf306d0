#pragma once

#include "sprat/runtime/task.h"

namespace sprat {

/// One choice of a task.
struct Job {
  std::shared_ptr<const Task> task;
  std::shared_ptr<Listener> listener;
  size_t choice;

  const std::vector<Token>& prompt() const { return task->prompt_of(choice).tokens; }
};

/// A job on a sequence: the scoring of its prompt, if that is wanted, and then its generation. Or
/// else just an evaluation.
class RunningChoice {
 public:
  RunningChoice(Job job, Sequence sequence, std::shared_ptr<Drafter> drafter);
  RunningChoice(const RunningChoice&) = delete;

  const Job& job() const { return job_; }
  const Sequence& sequence() const { return sequence_; }

  /// To be called after each step. Returns whether it has ended, and throws if it has failed.
  bool advance();
  /// Cancels it unless it has ended.
  Ending ending();
  /// Must be the last call.
  Sequence release();

 private:
  void score_prompt();
  void evaluate(const Evaluation& wanted);
  void generate();
  /// What `work` throws fails this choice alone.
  void guarded(FunctionRef<void()> work);

  Job job_;
  Sequence sequence_;
  std::shared_ptr<Drafter> drafter_;
  std::optional<Generation> generation_;
  int64_t reused_tokens_ = 0;  ///< of an evaluation
  std::exception_ptr failure_;
};

}  // namespace sprat
