#include "sprat/server/http/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>

#include "sprat/base/strings.h"

namespace sprat::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

constexpr size_t read_bytes = 16 << 10;

HttpRequest head_of(const http::request<http::string_body>& message) {
  const std::string target(message.target());
  HttpRequest head = {std::string(message.method_string()), target.substr(0, target.find('?'))};
  for (const auto& field : message) {
    head.headers.emplace(lower_case(std::string(field.name_string())), field.value());
  }
  return head;
}

}  // namespace

Connection::Connection(asio::ip::tcp::socket socket, HttpHandler& handler, const HttpLimits& limits,
                       std::function<void(Connection*)> on_done)
    : socket_(std::move(socket)),
      deadline_(socket_.get_executor()),
      silence_(socket_.get_executor()),
      handler_(handler),
      limits_(limits),
      on_done_(std::move(on_done)) {
  Failure ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
}

template <class Work>
void Connection::post(Work work) {
  asio::post(deadline_.get_executor(),
             [self = shared_from_this(), work = std::move(work)] { work(); });
}

void Connection::read_head() {
  phase_ = Phase::awaiting;
  head_ = {};
  keeps_alive_ = false;
  parser_.emplace();
  parser_->header_limit(limits_.header_bytes);
  parser_->body_limit(limits_.body_bytes);
  set_deadline(limits_.patience);
  http::async_read_header(socket_, received_, *parser_,
                          [this, self = shared_from_this()](Failure failure, size_t) {
                            head_ = head_of(parser_->get());
                            if (failure) return refuse_unreadable(failure);
                            phase_ = Phase::reading;
                            takes_chunks_ = parser_->get().version() >= 11;
                            if (const auto response = handler_.screen(head_)) {
                              keeps_alive_ = parser_->is_done() && parser_->keep_alive();
                              return write_response(*response);
                            }
                            if (lower_case(head_.header("expect")) == "100-continue")
                              write("HTTP/1.1 100 Continue\r\n\r\n");
                            read_body();
                          });
}

void Connection::read_body() {
  set_deadline(limits_.patience);
  http::async_read(socket_, received_, *parser_,
                   [this, self = shared_from_this()](Failure failure, size_t) {
                     failure ? refuse_unreadable(failure) : dispatch();
                   });
}

void Connection::refuse_unreadable(Failure failure) {
  const bool is_malformed =
      failure.category() == make_error_code(http::error::bad_method).category() &&
      failure != http::error::end_of_stream && failure != http::error::partial_message;
  if (!is_malformed) return close();
  if (failure == http::error::body_limit) {
    return turn_away(413,
                     formatted("a request's body may have at most {} bytes", limits_.body_bytes));
  }
  if (failure == http::error::header_limit) {
    return turn_away(
        431, formatted("a request's headers may have at most {} bytes", limits_.header_bytes));
  }
  turn_away(400, "the request is not valid HTTP: " + failure.message());
}

void Connection::turn_away(int status, std::string message) {
  write_response(handler_.refusal(head_, status, std::move(message)));
}

void Connection::dispatch() {
  phase_ = Phase::handling;
  keeps_alive_ = parser_->keep_alive();
  deadline_.expires_at(asio::steady_timer::time_point::max());
  HttpRequest request = head_;
  request.body = std::move(parser_->get().body());
  watch();
  handler_.handle(std::move(request), shared_from_this());
}

// Only a read notices that the client has hung up. What it gets is the start of the next request.
void Connection::watch() {
  if (std::ssize(received_) > limits_.header_bytes) return;
  is_watching_ = true;
  socket_.async_read_some(received_.prepare(read_bytes),
                          [this, self = shared_from_this()](Failure failure, size_t count) {
                            is_watching_ = false;
                            received_.commit(count);
                            if (failure && failure != asio::error::operation_aborted)
                              return close();
                            if (phase_ == Phase::ending && writing_.empty()) return move_on();
                            if (!closed_) watch();
                          });
}

void Connection::respond(HttpResponse response) {
  post([this, response = std::move(response)] { write_response(response); });
}

void Connection::begin_stream(Headers headers, std::function<void()> on_silence) {
  headers.insert(headers.end(), {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}});
  post([this, headers = std::move(headers), on_silence = std::move(on_silence)] {
    keeps_alive_ = keeps_alive_ && takes_chunks_;
    write_head(200, "text/event-stream; charset=utf-8", headers, std::nullopt);
    on_silence_ = on_silence;
    await_silence();
  });
}

void Connection::send(std::string bytes) {
  post([this, bytes = std::move(bytes)] {
    write(takes_chunks_ ? formatted("{:x}\r\n{}\r\n", bytes.size(), bytes) : bytes);
    await_silence();
  });
}

void Connection::end_stream() {
  post([this] {
    on_silence_ = nullptr;
    silence_.cancel();
    phase_ = Phase::ending;
    write(takes_chunks_ ? "0\r\n\r\n" : "");
  });
}

void Connection::await_silence() {
  silence_.expires_after(limits_.silence);
  silence_.async_wait([this, self = shared_from_this()](Failure cancelled) {
    if (!cancelled && on_silence_ && !closed_) on_silence_();
  });
}

void Connection::write_head(int status, std::string_view type, const Headers& headers,
                            std::optional<size_t> length) {
  keeps_alive_ = keeps_alive_ && !is_last_;
  const auto reason = http::obsolete_reason(http::int_to_status(status));
  std::string text = formatted("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nConnection: {}\r\n", status,
                               std::string(reason), type, keeps_alive_ ? "keep-alive" : "close");
  if (length) text += formatted("Content-Length: {}\r\n", *length);
  if (!length && takes_chunks_) text += "Transfer-Encoding: chunked\r\n";
  for (const Headers& some : {headers, handler_.common_headers(head_)}) {
    for (const auto& [name, value] : some) text += formatted("{}: {}\r\n", name, value);
  }
  write(text + "\r\n");
}

void Connection::write_response(const HttpResponse& response) {
  write_head(response.status, response.content_type, response.headers, response.body.size());
  phase_ = Phase::ending;
  write(head_.method == "HEAD" ? std::string_view() : response.body);
}

void Connection::write(std::string_view bytes) {
  if (closed_) return close();
  unwritten_ += bytes;
  if (writing_.empty()) flush();
}

void Connection::flush() {
  writing_ = std::exchange(unwritten_, {});
  if (writing_.empty()) {
    if (phase_ == Phase::handling) deadline_.expires_at(asio::steady_timer::time_point::max());
    if (phase_ == Phase::ending) move_on();
    return;
  }
  set_deadline(limits_.patience);
  asio::async_write(
      socket_, asio::buffer(writing_),
      [this, self = shared_from_this()](Failure failure, size_t) { failure ? close() : flush(); });
}

void Connection::move_on() {
  Failure ignored;
  if (closed_) return close();
  if (is_watching_) {
    std::ignore = socket_.cancel(ignored);  // the watch then comes back here
  } else if (keeps_alive_ && !is_last_) {
    read_head();
  } else {
    phase_ = Phase::lingering;
    std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
    set_deadline(std::chrono::seconds(2));
    linger();
  }
}

// Closing with bytes unread would reset the connection, and the client might never see the reply.
void Connection::linger() {
  socket_.async_read_some(
      received_.prepare(read_bytes),
      [this, self = shared_from_this()](Failure failure, size_t) { failure ? close() : linger(); });
}

void Connection::wind_down() {
  is_last_ = true;
  if (phase_ == Phase::awaiting) close();
}

void Connection::set_deadline(std::chrono::seconds span) {
  deadline_.expires_after(span);
  deadline_.async_wait([this, self = shared_from_this()](Failure) {
    if (deadline_.expiry() <= asio::steady_timer::clock_type::now()) close();
  });
}

// The connection still counts until whoever has its request has let go of it.
void Connection::close() {
  closed_ = true;
  Failure ignored;
  std::ignore = socket_.close(ignored);
  deadline_.cancel();
  silence_.cancel();
  if (phase_ != Phase::handling && on_done_) std::exchange(on_done_, nullptr)(this);
}

}  // namespace sprat::server
