// One request and its reply, as everything above the sockets sees them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sprat::server {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  /// Without the query.
  std::string path;
  /// By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;

  /// Empty if it is absent.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : std::string_view();
  }
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  Headers headers;
};

/// Any thread may use it. It must be ended once, by respond() or end_stream(), even if abandoned.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual void respond(HttpResponse response) = 0;

  /// Begins a stream of server-sent events. `on_silence` is called whenever nothing has been sent
  /// for a few seconds.
  virtual void begin_stream(Headers headers, std::function<void()> on_silence) = 0;
  virtual void send(std::string bytes) = 0;
  virtual void end_stream() = 0;

  /// Whether the client has hung up, or stopped reading.
  virtual bool abandoned() const = 0;
};

}  // namespace sprat::server
