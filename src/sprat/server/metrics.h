#pragma once

#include <map>
#include <mutex>

#include "sprat/server/served_models.h"

namespace sprat::server {

/// Any thread may use it.
class Metrics {
 public:
  /// `route` must live as long as this does.
  void count(std::string_view route, int status, double seconds);
  /// In Prometheus's text format.
  std::string text(std::span<const ServedModel> models, int64_t open_requests) const;

 private:
  static constexpr double bounds[] = {0.01, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600};

  struct OfRoute {
    std::map<int, int64_t> statuses;
    int64_t within[std::size(bounds)] = {};
    int64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string_view, OfRoute> routes_;
};

}  // namespace sprat::server
