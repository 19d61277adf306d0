#include "sprat/server/refusal.h"

#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::server {
namespace {

std::string_view type_of(int status, Dialect dialect) {
  const bool anthropic = dialect == Dialect::anthropic;
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 404 && anthropic) return "not_found_error";
  if (status == 413 && anthropic) return "request_too_large";
  if (status == 429) return "rate_limit_error";
  if (status == 503 && anthropic) return "overloaded_error";
  return status < 500 ? "invalid_request_error" : anthropic ? "api_error" : "server_error";
}

}  // namespace

Refusal Refusal::of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    const bool is_mistake = error.fault() == Fault::argument || error.fault() == Fault::unsupported;
    return {is_mistake ? 400 : error.fault() == Fault::resource ? 503 : 500, error.what()};
  } catch (const std::bad_alloc&) {
    return {503, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

std::string Refusal::body(Dialect dialect) const {
  const std::string common =
      formatted(R"("message":{},"type":"{}")", json_quote(message), type_of(status, dialect));
  if (dialect == Dialect::anthropic)
    return formatted(R"({{"type":"error","error":{{{}}}}})", common);
  const auto or_null = [](const std::string& text) {
    return text.empty() ? "null" : json_quote(text);
  };
  return formatted(R"({{"error":{{{},"param":{},"code":{}}}}})", common, or_null(param),
                   or_null(code));
}

HttpResponse Refusal::response(Dialect dialect) const {
  HttpResponse response = {status, body(dialect)};
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  if (status == 500) response.headers.emplace_back("x-should-retry", "false");
  return response;
}

}  // namespace sprat::server
