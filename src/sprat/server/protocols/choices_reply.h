#pragma once

#include "sprat/server/protocols/reply.h"

namespace sprat::server {

/// What OpenAI's chat and text completions share: a list of choices, in chunks or whole.
class ChoicesReply : public Reply {
 protected:
  /// Reads `stream_options`.
  ChoicesReply(const Call& call, const ServedModel& model, std::string id, const char* whole_object,
               const char* chunk_object);

  virtual Body whole_choice(const Answer& answer) const = 0;
  void send_chunk(Body choice) const;
  /// Null until it has ended.
  static Body finish_reason(const Answer& answer);

 private:
  Body envelope(const char* object, Body choices) const;
  Body usage_body() const;
  Body whole() const final;
  void on_end() final;
  void on_failure(const Refusal& refusal) final;

  const char* whole_object_;
  const char* chunk_object_;
  bool streams_usage_;
};

}  // namespace sprat::server
