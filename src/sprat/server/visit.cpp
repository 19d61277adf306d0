#include "sprat/server/visit.h"

#include "sprat/base/strings.h"

namespace sprat::server {

void Visit::respond(HttpResponse response) {
  response.headers.insert(response.headers.end(), headers_.begin(), headers_.end());
  report(response.status);
  exchange_->respond(std::move(response));
}

void Visit::refuse(const Refusal& refusal) {
  // The message of a user's mistake may quote the request.
  if (refusal.status >= 500) remark(refusal.message);
  respond(refusal.response(dialect_));
}

void Visit::send_event(std::string_view name, std::string_view data) {
  exchange_->send(
      formatted("{}data: {}\n\n", name.empty() ? "" : formatted("event: {}\n", name), data));
}

void Visit::end_stream(int status) {
  report(status);
  exchange_->end_stream();
}

void Visit::report(int status) {
  constexpr int client_left = 499;  // as proxies log it
  on_end_(abandoned() ? client_left : status, stopwatch_.seconds(), remarks_);
}

}  // namespace sprat::server
