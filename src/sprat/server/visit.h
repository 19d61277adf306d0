#pragma once

#include <memory>

#include "sprat/base/stopwatch.h"
#include "sprat/server/refusal.h"

namespace sprat::server {

/// An exchange on a known route, which reports how it ended. One thread at a time may use it, and
/// must end it once: by respond(), refuse() or end_stream().
class Visit {
 public:
  /// Gets the status, the seconds, and the remarks.
  using OnEnd = std::function<void(int status, double seconds, const std::string& remarks)>;

  Visit(std::shared_ptr<Exchange> exchange, Dialect dialect, OnEnd on_end)
      : exchange_(std::move(exchange)), dialect_(dialect), on_end_(std::move(on_end)) {}

  bool abandoned() const { return exchange_->abandoned(); }

  /// For the log, so never any of a prompt or an answer.
  void remark(std::string_view text) { remarks_.append(", ").append(text); }
  /// The value must be safe in a header.
  void add_header(std::string name, std::string value) {
    headers_.emplace_back(std::move(name), std::move(value));
  }

  void respond(HttpResponse response);
  void refuse(const Refusal& refusal);

  void begin_stream(std::function<void()> on_silence) {
    exchange_->begin_stream(headers_, std::move(on_silence));
  }
  /// `name` may be empty.
  void send_event(std::string_view name, std::string_view data);
  /// `status` is what the log and the metrics say, since the client has had a 200.
  void end_stream(int status);

 private:
  void report(int status);

  std::shared_ptr<Exchange> exchange_;
  Dialect dialect_;
  OnEnd on_end_;
  Stopwatch stopwatch_;
  Headers headers_;
  std::string remarks_;
};

}  // namespace sprat::server
