#include "sprat/runtime/ticket.h"

#include <utility>

#include "sprat/base/error.h"

namespace sprat {

class Ticket::Gatherer final : public Listener {
 public:
  Gatherer(const Request& request, bool is_stream)
      : streams(is_stream),
        parser_(request.make_parser ? request.make_parser() : nullptr),
        rows_(request.task.evaluation ? request.task.evaluation->rows : 0) {
    delivery.prompt_tokens = std::ssize(request.task.prompts.front().tokens);
  }

  bool has_news() const { return has_ended || !pieces.empty(); }

  bool abandoned() const override { return cancelled; }

  void logits(size_t, std::span<const float> row) override {
    const std::lock_guard lock(mutex);
    delivery.logits.reserve(rows_ * row.size());
    delivery.logits.insert(delivery.logits.end(), row.begin(), row.end());
  }

  void hidden(size_t, std::vector<float>&& state) override {
    change([&] { delivery.hidden = std::move(state); });
  }

  void text(size_t, std::string_view text) override {
    change([&] {
      if (parser_) return add(parser_->push(text));
      add_content(text);
    });
  }

  void finish(size_t choice, const Ending& ending) override {
    try {
      if (ending.reason == FinishReason::cancelled && !cancelled) {
        sprat::fail(Fault::argument, "the model was closed before it had finished");
      }
      change([&] {
        if (parser_) add(parser_->finish());
        delivery.ending = ending;
        has_ended = true;
      });
    } catch (...) {
      fail(choice, std::current_exception());
    }
  }

  void fail(size_t, const std::exception_ptr& cause) override {
    change([&] {
      failure = cause;
      has_ended = true;
    });
  }

  const bool streams;
  std::atomic<bool> cancelled = false;

  std::mutex mutex;
  std::condition_variable changed;
  std::condition_variable finished;
  Delivery delivery;
  std::vector<std::string> pieces;
  std::chrono::steady_clock::time_point last_taken;
  bool has_ended = false;
  std::exception_ptr failure;
  std::function<void()> ring;

  void change(FunctionRef<void()> work) {
    std::unique_lock lock(mutex);
    work();
    if (!has_news()) return;
    const std::function<void()> once = std::exchange(ring, nullptr);
    if (has_ended) finished.notify_all();
    lock.unlock();
    changed.notify_all();
    if (once) once();
  }

 private:
  void add_content(std::string_view text) {
    delivery.content += text;
    if (streams) pieces.emplace_back(text);
  }

  void add(const std::vector<ReplyEvent>& events) {
    using Kind = ReplyEvent::Kind;
    for (const auto& [kind, text] : events) {
      if (kind == Kind::reasoning) delivery.reasoning += text;
      if (kind == Kind::content) add_content(text);
      if (kind == Kind::call) delivery.calls.push_back({.name = text});
      if (kind == Kind::arguments) delivery.calls.back().arguments += text;
    }
  }

  std::unique_ptr<ReplyParser> parser_;
  size_t rows_;
};

Ticket::Ticket(TextModel& model, Request request, bool streams)
    : gatherer_(std::make_shared<Gatherer>(request, streams)) {
  model.batcher().submit(std::make_shared<Task>(std::move(request.task)), gatherer_);
}

Ticket::~Ticket() {
  if (gatherer_) cancel();
}

void Ticket::cancel() { gatherer_->cancelled = true; }

void Ticket::wait() const {
  std::unique_lock lock(gatherer_->mutex);
  gatherer_->changed.wait(lock, [&] { return gatherer_->has_news(); });
}

bool Ticket::wait_for(std::chrono::milliseconds time) const {
  std::unique_lock lock(gatherer_->mutex);
  gatherer_->finished.wait_until(lock, gatherer_->last_taken + std::chrono::milliseconds(25),
                                 [&] { return gatherer_->has_ended; });
  return gatherer_->changed.wait_for(lock, time, [&] { return gatherer_->has_news(); });
}

void Ticket::on_news(std::function<void()> ring) {
  gatherer_->change([&] { gatherer_->ring = std::move(ring); });
}

std::vector<std::string> Ticket::take_pieces() {
  const std::lock_guard lock(gatherer_->mutex);
  gatherer_->last_taken = std::chrono::steady_clock::now();
  return std::exchange(gatherer_->pieces, {});
}

Delivery Ticket::take_delivery() {
  std::unique_lock lock(gatherer_->mutex);
  gatherer_->finished.wait(lock, [&] { return gatherer_->has_ended; });
  if (gatherer_->failure) std::rethrow_exception(gatherer_->failure);
  return std::exchange(gatherer_->delivery, {});
}

}  // namespace sprat
