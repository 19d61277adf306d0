#pragma once

#include "sprat/runtime/request.h"

namespace sprat {

/// All that a request gave.
struct Delivery {
  Ending ending;
  int64_t prompt_tokens = 0;
  std::string content;
  std::string reasoning;
  /// With no ids.
  std::vector<Chat::ToolCall> calls;
  /// Of an evaluation.
  std::vector<float> logits;
  std::vector<float> hidden;
};

/// A request in progress. The engine's thread gathers its results and never waits for the holder,
/// which takes them when it likes. Destroying the ticket cancels the request.
class Ticket {
 public:
  /// Called on the engine's thread, and so must be brief.
  using OnNews = std::function<void()>;

  /// There is news when the request ends, and if it `streams` whenever content comes to be taken.
  Ticket(TextModel& model, Request request, bool streams = false, OnNews on_news = {});
  Ticket(Ticket&&) noexcept = default;
  ~Ticket();

  /// Waits for news.
  void wait() const;
  /// Whether wait() would return at once.
  bool has_news() const;
  /// Once true, nothing more is added.
  bool ended() const;
  /// The content that this has not given before.
  std::string take_content();
  /// Waits for the end, and throws if the request failed. For one call only.
  Delivery take_delivery();
  /// It then ends after the step that is under way.
  void cancel();

 private:
  class Gatherer;
  std::shared_ptr<Gatherer> gatherer_;
};

}  // namespace sprat
