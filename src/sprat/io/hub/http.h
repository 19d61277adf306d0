// Single HTTP requests over libcurl, which is opened at the first use.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::hub {

struct Request {
  std::string url;
  bool head = false;
  /// Whole lines, such as "Range: bytes=0-7".
  std::vector<std::string> headers;
  /// How long the server may stay silent.
  long timeout_seconds = 10;
};

struct Response {
  /// 0 if no answer came.
  int status = 0;
  /// By name, in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  /// Why the exchange broke off; empty if it did not.
  std::string failure;
  /// Whether the failure was a certificate that could not be checked.
  bool untrusted = false;

  /// Empty if absent.
  std::string header(std::string_view name) const;
  bool succeeded() const { return status / 100 == 2; }
};

/// Takes the next bytes of a successful response's body, and returns whether it wants more.
using BodySink = std::function<bool(const Response& response, std::string_view bytes)>;

/// Keeps connections open between requests. It follows no redirect.
class HttpSession {
 public:
  HttpSession();
  HttpSession(const HttpSession&) = delete;
  HttpSession& operator=(const HttpSession&) = delete;
  ~HttpSession();

  /// Throws only what `sink` throws.
  Response send(const Request& request, const BodySink& sink);

 private:
  void* handle_;
};

/// The URL that a link found at `base` leads to, or an empty string if it is malformed.
std::string resolve_url(const std::string& base, const std::string& link);
/// The scheme, host and port, without the path, query or password. Empty if `url` is malformed.
std::string origin_of(const std::string& url);
/// `text` with everything escaped but unreserved characters and those in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace sprat::hub
