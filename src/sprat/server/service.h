#pragma once

#include <atomic>

#include "sprat/server/guard.h"
#include "sprat/server/http/http_server.h"
#include "sprat/server/http/workers.h"
#include "sprat/server/metrics.h"

namespace sprat::server {

struct ServiceOptions {
  Guard guard;
  /// The most requests with a body that may be running or waiting.
  int64_t open_requests = 256;
  /// Gets a line for each request that has one, from any thread. No line has any of a prompt.
  std::function<void(const std::string& line)> log;
};

/// The routes.
class Service final : public HttpHandler {
 public:
  /// Each text model must have been started.
  Service(std::vector<ServedModel> models, ServiceOptions options);

  std::optional<HttpResponse> screen(const HttpRequest& head) override;
  void handle(HttpRequest request, std::shared_ptr<Exchange> exchange) override;
  HttpResponse refusal(const HttpRequest& head, int status, std::string message) override;
  Headers common_headers(const HttpRequest& head) override;

 private:
  HttpResponse refused(const HttpRequest& head, const Refusal& why);
  HttpResponse get(const HttpRequest& head);
  HttpResponse describe_models(std::string_view id) const;

  ServiceOptions options_;
  Metrics metrics_;
  std::atomic<int64_t> open_requests_ = 0;
  int64_t started_;
  // Each of these is used by those after it, which therefore end first.
  std::vector<ServedModel> models_;
  Workers encoding_{1};
  Workers translating_{2};
};

}  // namespace sprat::server
