// Requests reach the routes with no socket between: Boost.Beast parses HTTP itself.
#include <future>

#include "fuzz/targets.h"
#include "sprat/base/json.h"
#include "sprat/runtime/predictor.h"
#include "sprat/server/served_models.h"
#include "sprat/server/service.h"

namespace sprat::fuzz {
namespace {

using server::HttpResponse;

server::Service& service() {
  static server::Service* const made = [] {
    std::vector<server::ServedModel> models;
    for (const char* name : {"chat", "embedder", "reranker"}) {
      const ModelOptions options = {.quant = "none", .device = {.name = "cpu"}};
      models.push_back({load_model(Checkpoint({.path = fixture(name)}), options), name});
    }
    const DeviceChoice on_cpu([](const std::string&) {}, {.name = "cpu"});
    models.push_back(
        {.id = "dense", .predictor = std::make_shared<Predictor>(fixture("dense.znn"), on_cpu)});
    return new server::Service(std::move(models), {.log = [](const std::string&) {}});
  }();
  return *made;
}

// It hangs up on a long answer, which would only be slow.
class Client final : public server::Exchange {
 public:
  void respond(HttpResponse response) override { ended.set_value(std::move(response)); }
  void begin_stream(server::Headers, std::function<void()>) override {}
  void send(std::string) override {}
  void end_stream() override { ended.set_value({}); }
  bool abandoned() const override { return ++polls_ > 12; }

  std::promise<HttpResponse> ended;

 private:
  mutable std::atomic<int> polls_ = 0;
};

}  // namespace

void request(const Parts& parts) {
  const auto text = [&](std::string_view name) { return std::string(part_of(parts, name)); };
  server::HttpRequest asked = {parts.contains("body") ? "POST" : "GET", text("path")};
  for (const char* name : {"host", "origin", "authorization"}) {
    if (parts.contains(name)) asked.headers[name] = text(name);
  }
  std::optional<HttpResponse> response = service().screen(asked);
  if (!response) {
    const auto client = std::make_shared<Client>();
    asked.body = text("body");
    service().handle(std::move(asked), client);
    response = client->ended.get_future().get();
  }
  expect(response->status != 500, "no request is the server's fault: " + response->body);
  if (response->content_type != "application/json" || response->body.empty()) return;
  try {
    Json::parse(response->body, "the reply");
  } catch (const std::exception&) {
    expect(false, "a reply is JSON: " + response->body);
  }
}

}  // namespace sprat::fuzz
