#pragma once

#include <optional>

#include "sprat/server/refusal.h"

namespace sprat::server {

/// Who may make requests. The checks of Host and Origin keep web pages from reaching the server
/// through their visitors' browsers.
struct Guard {
  std::optional<std::string> key;
  /// Names that the server may be called by, besides localhost and any address. "*" is all.
  std::vector<std::string> hosts;
  /// Of other sites' pages that may call it, such as "https://example.com". "*" is all.
  std::vector<std::string> origins;

  std::optional<Refusal> check_source(const HttpRequest& head) const;
  /// Takes the key as a bearer token, as x-api-key, or as the password that a browser asks for.
  bool has_key(const HttpRequest& head) const;
  /// What lets a page of a listed origin read a response.
  Headers sharing_headers(const HttpRequest& head) const;
};

}  // namespace sprat::server
