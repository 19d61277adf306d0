#pragma once

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "sprat/server/http/http_server.h"

namespace sprat::server {

/// Serves one client's requests in turn. Only what Exchange declares may be called from other
/// threads than the socket's.
class Connection final : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  Connection(boost::asio::ip::tcp::socket socket, HttpHandler& handler, const HttpLimits& limits,
             std::function<void(Connection*)> on_done);

  void start() { read_head(); }
  /// Answers with an error and closes, without reading a request.
  void turn_away(int status, std::string message);
  /// Closes at once if no request has begun, or else after its reply.
  void wind_down();

  void respond(HttpResponse response) override;
  void begin_stream(Headers headers, std::function<void()> on_silence) override;
  void send(std::string bytes) override;
  void end_stream() override;
  bool abandoned() const override { return closed_; }

 private:
  using Failure = boost::system::error_code;
  enum class Phase { awaiting, reading, handling, ending, lingering };

  template <class Work>
  void post(Work work);

  void read_head();
  void read_body();
  void refuse_unreadable(Failure failure);
  void dispatch();
  void watch();

  void write_head(int status, std::string_view type, const Headers& headers,
                  std::optional<size_t> length);
  void write_response(const HttpResponse& response);
  void write(std::string_view bytes);
  void flush();
  void await_silence();
  void move_on();
  void linger();

  void set_deadline(std::chrono::seconds span);
  void close();

  boost::asio::ip::tcp::socket socket_;
  boost::asio::steady_timer deadline_;
  boost::asio::steady_timer silence_;
  HttpHandler& handler_;
  HttpLimits limits_;
  std::function<void(Connection*)> on_done_;

  boost::beast::flat_buffer received_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  HttpRequest head_;
  Phase phase_ = Phase::awaiting;
  bool keeps_alive_ = false;
  bool takes_chunks_ = false;
  bool is_last_ = false;
  bool is_watching_ = false;
  std::atomic<bool> closed_ = false;

  std::string writing_;
  std::string unwritten_;
  std::function<void()> on_silence_;
};

}  // namespace sprat::server
