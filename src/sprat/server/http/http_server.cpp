#include "sprat/server/http/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>

#include "sprat/base/error.h"
#include "sprat/server/http/connection.h"

namespace sprat::server {

using boost::asio::ip::tcp;

class HttpServer::State {
 public:
  State(const std::string& host, int port, const HttpLimits& limits) : limits_(limits) {
    try {
      const tcp::endpoint endpoint =
          *tcp::resolver(context_).resolve(host, std::to_string(port)).begin();
      acceptor_ = tcp::acceptor(context_, endpoint);
    } catch (const boost::system::system_error& error) {
      fail(Fault::network, "cannot listen on {} port {}: {}; choose another --host or --port", host,
           port, error.code().message());
    }
  }

  tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

  void run(HttpHandler& handler, FunctionRef<void()> on_ready, FunctionRef<void()> on_stopping) {
    boost::asio::signal_set signals(context_, SIGINT, SIGTERM);
    signals.async_wait([&](boost::system::error_code, int) {
      signals.clear();
      on_stopping();
      wind_down();
    });
    on_ready();
    serve(handler);
  }

  void stop() {
    boost::asio::post(context_, [this] { wind_down(); });
  }

  void serve(HttpHandler& handler) {
    handler_ = &handler;
    accept();
    // A request that another thread has leaves this one nothing to wait for.
    const auto waiting = boost::asio::make_work_guard(context_);
    while (acceptor_.is_open() || !connections_.empty()) context_.run_one();
  }

 private:
  void wind_down() {
    acceptor_.close();
    for (const auto& [address, connection] : std::map(connections_)) connection->wind_down();
  }

  void accept() {
    acceptor_.async_accept([this](boost::system::error_code failure, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (!failure) {
        admit(std::move(socket));
        return accept();
      }
      pause_.expires_after(std::chrono::milliseconds(100));  // most likely out of descriptors
      pause_.async_wait([this](boost::system::error_code) { accept(); });
    });
  }

  void admit(tcp::socket socket) {
    const auto connection =
        std::make_shared<Connection>(std::move(socket), *handler_, limits_,
                                     [this](Connection* done) { connections_.erase(done); });
    connections_.emplace(connection.get(), connection);
    if (std::ssize(connections_) <= limits_.connections) return connection->start();
    connection->turn_away(503,
                          formatted("the server already has {} connections", limits_.connections));
  }

  boost::asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  boost::asio::steady_timer pause_{context_};
  HttpLimits limits_;
  HttpHandler* handler_ = nullptr;
  std::map<Connection*, std::shared_ptr<Connection>> connections_;
};

HttpServer::HttpServer(const std::string& host, int port, const HttpLimits& limits)
    : state_(std::make_unique<State>(host, port, limits)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const tcp::endpoint endpoint = state_->endpoint();
  const std::string address = endpoint.address().to_string();
  return formatted("http://{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address,
                   endpoint.port());
}

bool HttpServer::is_loopback() const { return state_->endpoint().address().is_loopback(); }

void HttpServer::run(HttpHandler& handler, FunctionRef<void()> on_ready,
                     FunctionRef<void()> on_stopping) {
  state_->run(handler, on_ready, on_stopping);
}

void HttpServer::run_until_stopped(HttpHandler& handler) { state_->serve(handler); }

void HttpServer::stop() { state_->stop(); }

bool is_ip_address(const std::string& host) {
  boost::system::error_code failure;
  boost::asio::ip::make_address(host, failure);
  return !failure;
}

}  // namespace sprat::server
