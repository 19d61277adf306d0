#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "sprat/base/function_ref.h"
#include "sprat/server/http/exchange.h"

namespace sprat::server {

struct HttpLimits {
  int64_t header_bytes = 32 << 10;
  int64_t body_bytes = 16 << 20;
  int connections = 1000;
  /// For a request's head, for its body, and for a client to take what is written to it.
  std::chrono::seconds patience{60};
  /// After which a stream is asked for an event.
  std::chrono::milliseconds silence{5000};
};

/// All of these are called on the thread that runs the server, so none may be slow.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  /// Sees a request before its body is read. A response ends it there.
  virtual std::optional<HttpResponse> screen(const HttpRequest& head) = 0;
  virtual void handle(HttpRequest request, std::shared_ptr<Exchange> exchange) = 0;
  /// For a request that never reaches handle(). Its head may be empty.
  virtual HttpResponse refusal(const HttpRequest& head, int status, std::string message) = 0;
  /// For every response to this request.
  virtual Headers common_headers(const HttpRequest& head) = 0;
};

class HttpServer {
 public:
  /// Listens at once, or throws. Port 0 takes any that is free.
  HttpServer(const std::string& host, int port, const HttpLimits& limits);
  ~HttpServer();

  /// Such as "http://127.0.0.1:8080".
  std::string url() const;
  bool is_loopback() const;

  /// Calls `on_ready` and serves until SIGTERM or SIGINT. Then calls `on_stopping`, and returns
  /// when the requests that had begun are answered. A second signal has its usual effect.
  void run(HttpHandler& handler, FunctionRef<void()> on_ready, FunctionRef<void()> on_stopping);
  /// Serves until stop(), and leaves signals alone.
  void run_until_stopped(HttpHandler& handler);
  /// Does what a signal does to run(). Any thread may call it, at any time.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Whether a host is an address, and not a name.
bool is_ip_address(const std::string& host);

}  // namespace sprat::server
