// What a program may ask of a decoder. Each request is checked as it is made, so that one of
// several can be refused before any has started.
#pragma once

#include "sprat/runtime/chat.h"

namespace sprat {

/// A task of one choice.
struct Request {
  Task task;
  /// Without one, all of the text is content.
  MakeParser make_parser;
};

struct AnswerOptions {
  Sampling sampling;
  /// Replaces that of `sampling`. By default, another at random for each answer.
  std::optional<uint64_t> seed;
  std::optional<int64_t> max_tokens;
  std::vector<std::string> stops;
  bool ignores_end = false;
  bool logprobs = false;
  /// A JSON Schema.
  std::optional<std::string> schema;
};

/// One for each prompt.
std::vector<Request> continuation_requests(const TextModel& model,
                                           std::vector<std::vector<Token>> prompts,
                                           const AnswerOptions& options);
Request reply_request(const TextModel& model, Chat chat, const AnswerOptions& options);

/// The tokens may fill the context. Whatever start of them was evaluated lately is not again.
Request evaluation_request(const TextModel& model, std::vector<Token> tokens, Evaluation wanted);
/// A decoder's embedding of a text is the state of its last token, at unit length.
std::vector<Request> embedding_requests(const TextModel& model, std::span<const std::string> texts,
                                        bool truncates);

uint64_t random_seed();

}  // namespace sprat
