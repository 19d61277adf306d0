#include "sprat/server/guard.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "sprat/base/strings.h"
#include "sprat/server/http/http_server.h"

namespace sprat::server {
namespace {

using boost::algorithm::iequals;

bool is_listed(const std::vector<std::string>& list, std::string_view name) {
  return std::ranges::any_of(
      list, [&](const std::string& entry) { return entry == "*" || iequals(entry, name); });
}

std::string without_port(std::string_view host) {
  return std::string(host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                                           : host.substr(0, host.find(':')));
}

std::string password_in(std::string_view base64) {
  std::string pair(base64.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(pair.data()),
                                   reinterpret_cast<const uint8_t*>(base64.data()),
                                   static_cast<int>(base64.size()));
  pair.resize(std::min<size_t>(std::max(size, 0), pair.find('\0')));  // padding is decoded as zeros
  return pair.substr(pair.find(':') + 1);
}

}  // namespace

std::optional<Refusal> Guard::check_source(const HttpRequest& head) const {
  // A page can point its own name at this machine, but it cannot make its origin an address.
  const std::string_view host = head.header("host");
  const std::string name = without_port(host);
  if (!host.empty() && !iequals(name, "localhost") && !is_ip_address(name) &&
      !is_listed(hosts, name)) {
    return Refusal(
        403,
        formatted("the server does not go by the name {0}; start it with --allow-host {0}", name));
  }
  const std::string_view origin = head.header("origin");
  const bool is_own = iequals(origin, formatted("http://{}", host)) ||
                      iequals(origin, formatted("https://{}", host));
  if (origin.empty() || is_own || is_listed(origins, origin)) return std::nullopt;
  return Refusal(
      403, formatted("pages from {0} may not call the server; start it with --allow-origin {0}",
                     origin));
}

bool Guard::has_key(const HttpRequest& head) const {
  if (!key) return true;
  const auto matches = [&](std::string_view given) {
    return given.size() == key->size() &&
           CRYPTO_memcmp(given.data(), key->data(), given.size()) == 0;
  };
  const std::string_view authorization = head.header("authorization");
  const std::string_view scheme = authorization.substr(0, authorization.find(' '));
  const std::string_view credentials = authorization.substr(authorization.rfind(' ') + 1);
  return matches(head.header("x-api-key")) || (iequals(scheme, "bearer") && matches(credentials)) ||
         (iequals(scheme, "basic") && matches(password_in(credentials)));
}

Headers Guard::sharing_headers(const HttpRequest& head) const {
  const std::string origin(head.header("origin"));
  if (origin.empty() || !is_listed(origins, origin)) return {};
  Headers headers = {{"Access-Control-Allow-Origin", origin}, {"Vary", "Origin"}};
  if (head.method == "OPTIONS") {
    headers.insert(headers.end(), {{"Access-Control-Allow-Methods", "GET, POST"},
                                   {"Access-Control-Allow-Headers",
                                    std::string(head.header("access-control-request-headers"))}});
  }
  return headers;
}

}  // namespace sprat::server
