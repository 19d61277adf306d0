#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "sprat/server/fields.h"

namespace sprat::lab {

/// The events of one run, and the streams that follow them. Any thread may use it.
class History : public std::enable_shared_from_this<History> {
 public:
  History(std::string id, std::string experiment)
      : id_(std::move(id)), experiment_(std::move(experiment)) {}

  const std::string& id() const { return id_; }
  const std::string& experiment() const { return experiment_; }
  bool has_ended() const;

  /// Numbers an event and sends it. "run_completed" and "run_failed" end all streams.
  void add(server::Body event);
  /// The same for an event of the server's own.
  void add(std::string_view type, server::Body data);

  /// Streams the kept events whose numbers are above `after`, and then those to come.
  void follow(const std::shared_ptr<server::Exchange>& stream, int64_t after);

 private:
  struct Event {
    int64_t number;
    std::string text;
  };
  struct Follower {
    std::shared_ptr<server::Exchange> stream;
    int64_t after;
  };

  void keep(Event event);
  void reassure(const server::Exchange* stream);

  const std::string id_;
  const std::string experiment_;
  mutable std::mutex mutex_;
  std::deque<Event> kept_;
  size_t kept_bytes_ = 0;
  int64_t count_ = 0;
  bool has_ended_ = false;
  std::vector<Follower> followers_;
};

}  // namespace sprat::lab
