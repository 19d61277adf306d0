#include "lab/web/history.h"

#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

constexpr size_t most_events = 512;
constexpr size_t most_event_bytes = 32 << 20;
// The server's "run_status" and the child's "run_started", without which the rest mean little.
constexpr size_t opening_events = 2;

}  // namespace

bool History::has_ended() const {
  const std::lock_guard lock(mutex_);
  return has_ended_;
}

void History::add(std::string_view type, server::Body data) {
  add({{"v", 1}, {"type", type}, {"experiment", experiment_}, {"data", std::move(data)}});
}

void History::add(server::Body event) {
  const std::lock_guard lock(mutex_);
  const std::string type = event["type"];
  event["run_id"] = id_;
  event["seq"] = ++count_;
  std::string text = formatted("id: {}\nevent: {}\ndata: {}\n\n", count_, type, dumped(event));
  has_ended_ = type == "run_completed" || type == "run_failed";
  std::erase_if(followers_, [&](const Follower& follower) {
    if (count_ > follower.after) follower.stream->send(text);
    const bool is_over = has_ended_ || follower.stream->abandoned();
    if (is_over) follower.stream->end_stream();
    return is_over;
  });
  keep({count_, std::move(text)});
}

void History::keep(Event event) {
  kept_bytes_ += event.text.size();
  kept_.push_back(std::move(event));
  while (kept_.size() > opening_events + 1 &&
         (kept_.size() > most_events || kept_bytes_ > most_event_bytes)) {
    kept_bytes_ -= kept_[opening_events].text.size();
    kept_.erase(kept_.begin() + opening_events);
  }
}

void History::follow(const std::shared_ptr<server::Exchange>& stream, int64_t after) {
  const std::lock_guard lock(mutex_);
  // The history owns its followers, so they must not own it.
  stream->begin_stream({}, [weak = weak_from_this(), key = stream.get()] {
    if (const auto self = weak.lock()) self->reassure(key);
  });
  for (const Event& event : kept_) {
    if (event.number > after) stream->send(event.text);
  }
  if (has_ended_) return stream->end_stream();
  followers_.push_back({stream, after});
}

// A comment keeps a proxy from closing a quiet stream. One that has been ended must not get it.
void History::reassure(const server::Exchange* stream) {
  const std::lock_guard lock(mutex_);
  for (const Follower& follower : followers_) {
    if (follower.stream.get() == stream) follower.stream->send(":\n\n");
  }
}

}  // namespace sprat::lab
