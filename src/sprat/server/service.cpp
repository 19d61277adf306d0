#include "sprat/server/service.h"

#include "sprat/base/percent_decoding.h"
#include "sprat/base/strings.h"
#include "sprat/runtime/predictor.h"
#include "sprat/server/chat_page.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

struct Route {
  std::string_view path;
  /// Null for a route that takes GET.
  void (*translate)(const Call&) = nullptr;
};

constexpr std::string_view model_path = "/v1/models/";

constexpr Route routes[] = {{"/v1/chat/completions", chat_completions},
                            {"/v1/completions", text_completions},
                            {"/v1/responses", responses},
                            {"/v1/messages", messages},
                            {"/v1/messages/count_tokens", count_message_tokens},
                            {"/v1/embeddings", embeddings},
                            {"/v1/rerank", rerank},
                            {"/predict", predict},
                            {"/tokenize", tokenize},
                            {"/detokenize", detokenize},
                            {"/v1/models"},
                            {"/health"},
                            {"/metrics"},
                            {"/"}};

const Route* route_of(std::string_view path) {
  if (path.starts_with(page_folder) && chat_page_file(path)) path = "/";
  const auto* found =
      std::ranges::find(routes, path.starts_with(model_path) ? "/v1/models" : path, &Route::path);
  return found != std::end(routes) ? found : nullptr;
}

Dialect dialect_of(const HttpRequest& head) {
  return head.path.starts_with("/v1/messages") ? Dialect::anthropic : Dialect::openai;
}

Body parse_request(std::string_view text) {
  try {
    Body body = parse_body(text);
    const Field refuses_all_but_an_object(body);
    return body;
  } catch (Refusal& refusal) {
    refusal.code = refusal.status == 413 ? "request_body_too_large" : "invalid_json";
    throw;
  }
}

}  // namespace

Service::Service(std::vector<ServedModel> models, ServiceOptions options)
    : options_(std::move(options)), started_(unix_seconds()), models_(std::move(models)) {}

HttpResponse Service::refusal(const HttpRequest& head, int status, std::string message) {
  const char* code = status == 404   ? "not_found"
                     : status == 405 ? "unsupported_method"
                     : status == 413 ? "request_body_too_large"
                                     : "";
  return refused(head, {status, std::move(message), "", code});
}

HttpResponse Service::refused(const HttpRequest& head, const Refusal& why) {
  const Route* route = route_of(head.path);
  const std::string_view path = route != nullptr ? route->path : "other";
  metrics_.count(path, why.status, 0);
  if (why.status != 404) options_.log(formatted("{} {}", why.status, path));
  return why.response(dialect_of(head));
}

Headers Service::common_headers(const HttpRequest& head) {
  Headers headers = options_.guard.sharing_headers(head);
  headers.emplace_back("X-Content-Type-Options", "nosniff");
  return headers;
}

std::optional<HttpResponse> Service::screen(const HttpRequest& head) {
  // A load balancer's probe comes under any name, and with no key.
  if (head.path != "/health") {
    if (const auto foreign = options_.guard.check_source(head)) return refused(head, *foreign);
    if (head.method == "OPTIONS") return HttpResponse{.content_type = "text/plain"};
    if (!options_.guard.has_key(head)) {
      HttpResponse response =
          refused(head, {401, "the API key is missing or wrong", "", "invalid_api_key"});
      response.headers.emplace_back(
          "WWW-Authenticate",
          head.path == "/" ? "Basic realm=\"sprat\", charset=\"UTF-8\"" : "Bearer");
      return response;
    }
  }
  const Route* route = route_of(head.path);
  if (route == nullptr) {
    return refusal(
        head, 404,
        formatted("there is no route {}; OpenAI's clients need a base URL that ends in /v1, and "
                  "Anthropic's one that does not",
                  head.path));
  }
  const std::string method = route->translate != nullptr ? "POST" : "GET";
  if ((head.method == "HEAD" ? "GET" : head.method) != method) {
    HttpResponse response = refusal(head, 405, formatted("{} takes {}", route->path, method));
    response.headers.emplace_back("Allow", method);
    return response;
  }
  if (route->translate == nullptr) return get(head);
  if (const std::string_view coding = head.header("content-encoding");
      !coding.empty() && coding != "identity") {
    return refusal(head, 415, "a request's body may not be compressed");
  }
  return std::nullopt;
}

HttpResponse Service::get(const HttpRequest& head) {
  if (head.path == "/health") return {.body = R"({"status":"ok"})"};
  if (head.path == "/metrics")
    return {200, metrics_.text(models_, open_requests_), "text/plain; version=0.0.4"};
  if (route_of(head.path)->path == "/") return *chat_page_file(head.path);
  return describe_models(percent_decoded(
      std::string_view(head.path).substr(std::min(model_path.size(), head.path.size()))));
}

HttpResponse Service::describe_models(std::string_view id) const {
  Body all = Body::array();
  for (const ServedModel& model : models_) {
    const char* task = model.predictor             ? "prediction"
                       : model.embedder            ? "embedding"
                       : model.reranker            ? "reranking"
                       : model.text->chat_template ? "chat"
                                                   : "completion";
    all.push_back({{"id", model.id},
                   {"object", "model"},
                   {"created", started_},
                   {"owned_by", "sprat"},
                   {"task", task}});
    if (model.predictor) {
      all.back()["inputs"] = model.predictor->inputs();
      all.back()["outputs"] = model.predictor->outputs();
    } else {
      all.back()["max_model_len"] = model.context();
    }
    if (model.text && model.text->slides_context()) all.back()["slides_context"] = true;
    if (model.adapter != 0) all.back()["parent"] = model.parent;
    if (id == model.id || (!id.empty() && models_.size() == 1)) return {.body = dumped(all.back())};
  }
  if (id.empty()) return {.body = dumped({{"object", "list"}, {"data", std::move(all)}})};
  return Refusal(404, formatted("there is no model '{}'", id), "model", "model_not_found")
      .response(Dialect::openai);
}

void Service::handle(HttpRequest request, std::shared_ptr<Exchange> exchange) {
  if (open_requests_ >= options_.open_requests) {
    return exchange->respond(refusal(
        request, 429,
        formatted("the server already has {} requests; try again soon", options_.open_requests)));
  }
  ++open_requests_;
  const Route& route = *route_of(request.path);
  const auto on_end = [this, &route](int status, double seconds, const std::string& remarks) {
    metrics_.count(route.path, status, seconds);
    options_.log(formatted("{} {} in {:.2f} s{}", status, route.path, seconds, remarks));
    --open_requests_;
  };
  const auto visit = std::make_shared<Visit>(std::move(exchange), dialect_of(request), on_end);
  translating_.post([this, &route, visit, text = std::move(request.body)] {
    try {
      if (visit->abandoned()) return visit->respond({});
      const Body body = parse_request(text);
      route.translate({Field(body), visit, models_, encoding_});
    } catch (...) {
      visit->refuse(Refusal::of(std::current_exception()));
    }
  });
}

}  // namespace sprat::server
