#include "lab/web/serving.h"

#include <charconv>

#include "cli/terminal.h"
#include "lab/web/offer.h"
#include "lab/web/runs.h"
#include "sprat/base/strings.h"
#include "sprat/server/chat_page.h"
#include "sprat/server/guard.h"
#include "sprat/server/http/http_server.h"

namespace sprat::lab {
namespace {

using server::HttpRequest;
using server::HttpResponse;

constexpr server::PageFile lab_files[] = {
#include "lab_files.inc"
};

constexpr std::string_view run_prefix = "/api/runs/";
constexpr std::string_view events_suffix = "/events";

HttpResponse response_to(server::Refusal refusal) {
  if (refusal.code.empty()) {
    refusal.code = refusal.status == 413  ? "request_body_too_large"
                   : refusal.status < 500 ? "invalid_request"
                                          : "server_error";
  }
  return refusal.response(server::Dialect::openai);
}

// Empty if there is no such route.
std::string_view method_of(std::string_view path) {
  if (path == "/api/runs") return "POST";
  if (path.starts_with(run_prefix)) return path.ends_with(events_suffix) ? "GET" : "DELETE";
  const bool is_known = path == "/api/capabilities" || path == "/api/experiments" ||
                        server::page_file(lab_files, path);
  return is_known ? "GET" : "";
}

int64_t last_event_id(const HttpRequest& request) {
  const std::string_view text = request.header("last-event-id");
  int64_t id = 0;
  const auto [stop, status] = std::from_chars(text.begin(), text.end(), id);
  if (text.empty() || (status == std::errc() && stop == text.end() && id >= 0)) return id;
  throw server::Refusal(400, formatted("Last-Event-ID should be an event's seq, not '{}'", text),
                        "", "invalid_event_id");
}

class Routes final : public server::HttpHandler {
 public:
  explicit Routes(const PageOptions& options) : offer_(options) {}

  void cancel() { runs_.cancel(); }

  std::optional<HttpResponse> screen(const HttpRequest& head) override {
    if (server::Guard().check_source(head)) {
      return response_to({403, "the lab answers only its own page, at localhost or 127.0.0.1", "",
                          "cross_origin_request"});
    }
    const std::string_view method = method_of(head.path);
    if (method.empty())
      return response_to({404, "there is no route " + head.path, "", "not_found"});
    const bool peeks =
        head.method == "HEAD" && method == "GET" && !head.path.starts_with(run_prefix);
    if (head.method == method || peeks) return std::nullopt;
    HttpResponse response =
        response_to({405, formatted("{} takes {}", head.path, method), "", "unsupported_method"});
    response.headers.emplace_back("Allow", method);
    return response;
  }

  void handle(HttpRequest request, std::shared_ptr<server::Exchange> exchange) override {
    try {
      if (request.method == "GET" && request.path.starts_with(run_prefix)) {
        request.path.resize(request.path.size() - events_suffix.size());
        const auto history = run_at(request.path);
        return history->follow(exchange, last_event_id(request));
      }
      exchange->respond(answer(request));
    } catch (...) {
      exchange->respond(response_to(server::Refusal::of(std::current_exception())));
    }
  }

  HttpResponse refusal(const HttpRequest& /*head*/, int status, std::string message) override {
    return response_to({status, std::move(message)});
  }

  server::Headers common_headers(const HttpRequest& /*head*/) override {
    return {{"X-Content-Type-Options", "nosniff"}};
  }

 private:
  HttpResponse answer(const HttpRequest& request) {
    if (request.method == "POST") return start(offer_.read(request.body));
    if (request.method == "DELETE") {
      if (run_at(request.path) == runs_.active()) runs_.cancel();
      return {.status = 204};
    }
    if (auto file = server::page_file(lab_files, request.path)) return *file;
    if (request.path == "/api/experiments") return {.body = dumped(offer_.declarations())};
    server::Body capabilities = offer_.capabilities();
    capabilities["active_run"] = nullptr;
    if (const auto run = runs_.active()) {
      capabilities["active_run"] = {{"id", run->id()}, {"experiment", run->experiment()}};
    }
    return {.body = dumped(capabilities)};
  }

  HttpResponse start(const Offer::Order& order) {
    if (const auto run = runs_.active()) {
      throw server::Refusal(409, run->experiment() + " is running; wait for it, or cancel it", "",
                            "run_busy");
    }
    return {202, dumped({{"id", runs_.start(order.experiment, order.flags).id()}})};
  }

  std::shared_ptr<History> run_at(std::string_view path) const {
    const std::string_view id = path.substr(std::min(run_prefix.size(), path.size()));
    if (auto history = runs_.find(id)) return history;
    throw server::Refusal(404, formatted("there is no run '{}'", id), "", "run_not_found");
  }

  Offer offer_;
  Runs runs_;
};

}  // namespace

void serve_page(const PageOptions& options) {
  server::HttpServer http("127.0.0.1", options.port, {.body_bytes = 64 << 10});
  Routes routes(options);
  http.run(
      routes, [&] { cli::print(formatted("Serving on {}\n", http.url())); },
      [&] { routes.cancel(); });
}

}  // namespace sprat::lab
