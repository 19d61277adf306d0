#include "lab/kit/local_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <filesystem>
#include <thread>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/io/dense_files.h"
#include "sprat/runtime/predictor.h"
#include "sprat/runtime/request.h"
#include "sprat/server/service.h"

namespace sprat::lab {
namespace {

constexpr const char* loopback = "127.0.0.1";

void unheard(const std::string&) {}

server::ServedModel served_from(const std::string& path) {
  const DeviceRequest cpu = {.name = "cpu"};
  server::ServedModel served =
      is_dense_network(path)
          ? server::ServedModel{.predictor =
                                    std::make_shared<Predictor>(path, DeviceChoice(unheard, cpu))}
          : server::ServedModel{load_model(open_any_model(path, {}), {.device = cpu})};
  served.id = std::filesystem::path(path).filename();
  return served;
}

std::string shortened(std::string_view text) {
  constexpr size_t most = 300;
  const std::string line = join(lines_of(text.substr(0, most)), " ");
  return repair_utf8(line) + (text.size() > most ? " ..." : "");
}

}  // namespace

std::vector<std::string> Exchanged::events() const {
  constexpr std::string_view start = "data: ";
  std::vector<std::string> all;
  for (const std::string_view line : lines_of(body)) {
    if (line.starts_with(start)) all.emplace_back(line.substr(start.size()));
  }
  return all;
}

struct LocalServer::Serving {
  explicit Serving(const std::string& model)
      : service({served_from(model)}, {.guard = {.key = key}, .log = unheard}) {}

  const std::string key = std::to_string(random_seed());
  server::HttpServer http{loopback, 0, {}};
  server::Service service;
  const std::string url = http.url();
  std::thread thread{[this] { http.run_until_stopped(service); }};
};

LocalServer::LocalServer(const std::string& model) : serving_(std::make_unique<Serving>(model)) {}

LocalServer::~LocalServer() {
  serving_->http.stop();
  serving_->thread.join();
}

Exchanged LocalServer::send(const std::string& method, const std::string& path,
                            const std::string& body, bool with_key) {
  namespace asio = boost::asio;
  namespace http = boost::beast::http;
  http::request<http::string_body> request(http::string_to_verb(method), path, 11, body);
  request.set(http::field::host, loopback);
  if (with_key) request.set(http::field::authorization, "Bearer " + serving_->key);
  request.prepare_payload();

  const std::string& url = serving_->url;
  http::response<http::string_body> response;
  try {
    asio::io_context context;
    asio::ip::tcp::socket socket(context);
    socket.connect({asio::ip::make_address(loopback),
                    static_cast<uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)))});
    http::write(socket, request);
    boost::beast::flat_buffer buffer;
    http::read(socket, buffer, response);
  } catch (const boost::system::system_error& error) {
    fail(Fault::network, "the server at {} did not answer: {}", url, error.code().message());
  }
  Exchanged exchanged = {static_cast<int>(response.result_int()), std::move(response.body())};
  transcript_ +=
      formatted("> {} {} {}{}\n{} {}\n\n", method, path, shortened(body),
                with_key ? "" : " (with no key)", exchanged.status, shortened(exchanged.body));
  return exchanged;
}

}  // namespace sprat::lab
