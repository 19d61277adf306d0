#include "sprat/server/protocols/choices_reply.h"

namespace sprat::server {

ChoicesReply::ChoicesReply(const Call& call, const ServedModel& model, std::string id,
                           const char* whole_object, const char* chunk_object)
    : Reply(call, model, std::move(id)),
      whole_object_(whole_object),
      chunk_object_(chunk_object),
      streams_usage_(call.body["stream_options"]["include_usage"].boolean_or(false)) {}

Body ChoicesReply::finish_reason(const Answer& answer) {
  if (!answer.ending) return nullptr;
  return answer.is_cut_short() ? "length" : answer.call_count() > 0 ? "tool_calls" : "stop";
}

Body ChoicesReply::envelope(const char* object, Body choices) const {
  return {{"id", id_},
          {"object", object},
          {"created", created_},
          {"model", model_.id},
          {"choices", std::move(choices)}};
}

Body ChoicesReply::usage_body() const {
  const Usage used = usage();
  return {{"prompt_tokens", used.prompt},
          {"completion_tokens", used.generated},
          {"total_tokens", used.prompt + used.generated},
          {"prompt_tokens_details", {{"cached_tokens", used.cached}}}};
}

Body ChoicesReply::whole() const {
  Body reply = envelope(whole_object_, Body::array());
  for (const Answer& answer : answers_) reply["choices"].push_back(whole_choice(answer));
  reply["usage"] = usage_body();
  return reply;
}

void ChoicesReply::send_chunk(Body choice) const {
  Body chunk = envelope(chunk_object_, Body::array({std::move(choice)}));
  if (streams_usage_) chunk["usage"] = nullptr;
  send("", dumped(chunk));
}

void ChoicesReply::on_end() {
  if (streams_usage_) {
    Body chunk = envelope(chunk_object_, Body::array());
    chunk["usage"] = usage_body();
    send("", dumped(chunk));
  }
  send("", "[DONE]");
}

void ChoicesReply::on_failure(const Refusal& refusal) { send("", refusal.body(Dialect::openai)); }

}  // namespace sprat::server
