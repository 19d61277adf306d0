#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/server/protocols/call.h"

namespace sprat::server {

/// A run of reasoning, a run of content, or one call.
struct Block {
  ReplyEvent::Kind kind;
  /// For a call, its arguments.
  std::string text;
  std::string name;
  std::string id;

  bool is_reasoning() const { return kind == ReplyEvent::Kind::reasoning; }
  bool is_call() const { return kind == ReplyEvent::Kind::call; }
};

/// One choice, so far.
struct Answer {
  size_t index = 0;
  std::vector<Block> blocks;
  std::vector<TokenScore> scores;
  std::optional<Ending> ending;

  std::string joined(ReplyEvent::Kind kind) const;
  int64_t call_count() const { return std::ranges::count_if(blocks, &Block::is_call); }
  bool is_cut_short() const { return ending && ending->reason != FinishReason::stop; }
};

struct Usage {
  int64_t prompt = 0;
  int64_t cached = 0;
  int64_t generated = 0;
};

/// Gathers what a task gives, and has a protocol write it: whole, or as a stream of events.
class Reply : public Listener, public std::enable_shared_from_this<Reply> {
 public:
  /// Reads `stream`.
  Reply(const Call& call, const ServedModel& model, std::string id);

  /// Refuses the fields that nothing has read, or else starts the task. Without parsers, all of its
  /// text is content.
  void start(const Field& body, Task task, const MakeParser& make_parser = {});

  bool abandoned() const final { return failed_ || visit_->abandoned(); }
  void score(size_t choice, TokenScore&& score) final;
  void text(size_t choice, std::string_view text) final;
  void finish(size_t choice, const Ending& ending) final;
  void fail(size_t choice, const std::exception_ptr& failure) final;

 protected:
  virtual Body whole() const = 0;

  // A stream's events, one at a time. A block's are about the last of its answer.
  virtual void on_start() {}
  virtual void on_block_start(const Answer&) {}
  virtual void on_block_text(const Answer& answer, const std::string& added) = 0;
  virtual void on_block_end(const Answer&) {}
  virtual void on_answer_end(const Answer&) {}
  virtual void on_end() = 0;
  /// Must send a real event, since some clients do not count a comment.
  virtual void on_silence() = 0;
  virtual void on_failure(const Refusal& refusal) = 0;

  void send(std::string_view name, std::string_view data) const { visit_->send_event(name, data); }
  /// The scores of an answer that this has not yet given.
  std::span<const TokenScore> take_scores(const Answer& answer);
  const Answer& first_unended() const;
  Usage usage() const;

  const ServedModel& model_;
  const std::string id_;
  const int64_t created_ = unix_seconds();
  std::shared_ptr<const Task> task_;
  std::vector<Answer> answers_;

 private:
  void add(Answer& answer, const std::vector<ReplyEvent>& events);
  /// What `work` throws becomes the reply's failure.
  void unless_failed(FunctionRef<void()> work);
  void end_choice();

  std::shared_ptr<Visit> visit_;
  const bool streams_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<ReplyParser>> parsers_;
  std::vector<size_t> scores_taken_;
  size_t score_count_ = 0;
  size_t unended_ = 0;
  std::optional<Refusal> failure_;
  std::atomic<bool> failed_ = false;
};

}  // namespace sprat::server
