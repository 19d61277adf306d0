#pragma once

#include <exception>
#include <string>

#include "sprat/server/http/exchange.h"

namespace sprat::server {

/// Whose shapes a route's errors have.
enum class Dialect { openai, anthropic };

/// An error as a client is told it.
struct Refusal : std::exception {
  Refusal(int of_response, std::string text, std::string field = {}, std::string name = {})
      : status(of_response),
        message(std::move(text)),
        param(std::move(field)),
        code(std::move(name)) {}

  /// What any exception means to a client.
  static Refusal of(const std::exception_ptr& failure);

  const char* what() const noexcept override { return message.c_str(); }
  std::string body(Dialect dialect) const;
  HttpResponse response(Dialect dialect) const;

  int status;
  std::string message;
  /// These two may be empty.
  std::string param;
  std::string code;
};

}  // namespace sprat::server
