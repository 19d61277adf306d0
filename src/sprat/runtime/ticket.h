#pragma once

#include <chrono>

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
  /// There is news when the request ends, and if it `streams` whenever there are pieces to take.
  Ticket(TextModel& model, Request request, bool streams = false);
  Ticket(Ticket&&) noexcept = default;
  ~Ticket();

  void wait() const;
  /// Says whether news came in time. Pieces count only 25 ms after the last were taken, because on
  /// a machine whose cores all compute, waking a reader for each would slow a fast model.
  bool wait_for(std::chrono::milliseconds time) const;
  /// Calls `ring` once, as soon as there is news, in place of any earlier one. That may be on the
  /// engine's thread, so it must be brief and must not throw.
  void on_news(std::function<void()> ring);
  /// The content that this has not given before, as the tokens released it. After news, it is
  /// empty only at the end.
  std::vector<std::string> take_pieces();
  /// Waits for the end, and throws if the request failed. For one call only.
  Delivery take_delivery();
  /// It then ends after the step that is under way.
  void cancel();

 private:
  class Gatherer;
  std::shared_ptr<Gatherer> gatherer_;
};

}  // namespace sprat
