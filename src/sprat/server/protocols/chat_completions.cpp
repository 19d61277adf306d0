// OpenAI's /v1/chat/completions.
#include "sprat/server/protocols/chat_request.h"
#include "sprat/server/protocols/choices_reply.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

// An end token's score is left out.
Body token_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer,
                    const Task& task) {
  const auto entry = [&](Token token, double log_probability) -> Body {
    const std::string_view piece = tokenizer.piece(token);
    return {{"token", piece},
            {"logprob", log_probability},
            {"bytes", std::vector<uint8_t>(piece.begin(), piece.end())}};
  };
  Body entries = Body::array();
  for (const TokenScore& score : scores) {
    if (std::ranges::count(task.options.end_tokens, score.token) != 0) continue;
    Body& others = entries.emplace_back(entry(score.token, score.log_probability))["top_logprobs"] =
        Body::array();
    for (const auto& [token, log_probability] : score.likeliest)
      others.push_back(entry(token, log_probability));
  }
  return entries;
}

class ChatReply final : public ChoicesReply {
 public:
  ChatReply(const Call& call, const ServedModel& model)
      : ChoicesReply(call, model, new_id("chatcmpl-"), "chat.completion", "chat.completion.chunk") {
  }

 private:
  static Body call_body(const Block& call) {
    return {{"id", call.id},
            {"type", "function"},
            {"function", {{"name", call.name}, {"arguments", call.text}}}};
  }

  Body choice(const Answer& answer, const char* key, Body message,
              std::span<const TokenScore> scores) const {
    Body logprobs;
    if (task_->likeliest)
      logprobs = {{"content", token_logprobs(scores, model_.tokenizer(), *task_)},
                  {"refusal", nullptr}};
    return {{"index", answer.index},
            {key, std::move(message)},
            {"logprobs", std::move(logprobs)},
            {"finish_reason", finish_reason(answer)}};
  }

  Body whole_choice(const Answer& answer) const override {
    const std::string content = answer.joined(ReplyEvent::Kind::content);
    const std::string reasoning = answer.joined(ReplyEvent::Kind::reasoning);
    Body message = {{"role", "assistant"}, {"content", content}, {"refusal", nullptr}};
    if (!reasoning.empty()) message["reasoning_content"] = reasoning;
    for (const Block& block : answer.blocks) {
      if (block.is_call()) message["tool_calls"].push_back(call_body(block));
    }
    if (content.empty() && answer.call_count() > 0) message["content"] = nullptr;
    return choice(answer, "message", std::move(message), answer.scores);
  }

  void send_delta(const Answer& answer, Body delta) {
    send_chunk(choice(answer, "delta", std::move(delta), take_scores(answer)));
  }

  void send_call_delta(const Answer& answer, Body call) {
    call["index"] = answer.call_count() - 1;
    send_delta(answer, {{"tool_calls", Body::array({std::move(call)})}});
  }

  void on_start() override {
    for (const Answer& answer : answers_)
      send_delta(answer, {{"role", "assistant"}, {"content", ""}});
  }

  void on_block_start(const Answer& answer) override {
    if (answer.blocks.back().is_call()) send_call_delta(answer, call_body(answer.blocks.back()));
  }

  void on_block_text(const Answer& answer, const std::string& added) override {
    const Block& block = answer.blocks.back();
    if (block.is_call()) return send_call_delta(answer, {{"function", {{"arguments", added}}}});
    send_delta(answer, {{block.is_reasoning() ? "reasoning_content" : "content", added}});
  }

  void on_answer_end(const Answer& answer) override { send_delta(answer, Body::object()); }

  void on_silence() override { send_delta(first_unended(), Body::object()); }
};

ChatRequest::Turn read_chat_message(const Field& message) {
  const std::string& role =
      message["role"].one_of({"system", "developer", "user", "assistant", "tool"});
  ChatRequest::Turn turn = {.role = role == "developer" ? "system" : role,
                            .name = message["name"].text_or("")};
  if (role != "assistant" || message["content"].present())
    turn.content = read_content(message["content"], {"text", "refusal"});
  if (role == "tool") turn.call_id = message["tool_call_id"].text();
  if (role != "assistant") return turn;

  message["function_call"].expect_only(nullptr, "use tool_calls");
  message["audio"].expect_only();
  turn.reasoning = message["reasoning_content"].text_or(message["reasoning"].text_or(""));
  for (const Field& call : message["tool_calls"].items()) {
    const Field arguments = call["function"]["arguments"];
    turn.calls.push_back(
        {call["id"].text(), call["function"]["name"].text(),
         arguments.value().is_object() ? dumped(arguments.value()) : arguments.text()});
  }
  return turn;
}

void read_chat_tools(const Field& body, ChatRequest& chat) {
  for (const Field& tool : body["tools"].items()) {
    tool["type"].one_of({"function"});
    chat.add_tool(tool["function"], tool["function"]["parameters"]);
  }
  chat.choose_as_openai(body, /*is_nested=*/true);
  if (!body["functions"].items().empty()) body["functions"].expect_only(nullptr, "use tools");
  body["function_call"].expect_only(nullptr, "use tool_choice");
}

}  // namespace

void chat_completions(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::text);
  ChatRequest chat(body, *model.text);
  for (const Field& message : body["messages"].items())
    chat.turns.push_back(read_chat_message(message));
  read_chat_tools(body, chat);
  if (const Field format = body["response_format"]; format.present()) {
    // Clients of llama.cpp give a schema with json_object.
    const bool is_nested = !format["type"].is("json_object");
    chat.set_format(format["type"], (is_nested ? format["json_schema"] : format)["schema"]);
  }
  chat.set_effort(body["reasoning_effort"]);

  Task& task = chat.task;
  task.choices_each = body["n"].optional_integer(1, 128).value_or(1);
  task.options.stops = read_stops(body["stop"]);
  task.options.max_tokens = body["max_tokens"].optional_integer(0, INT32_MAX);
  if (const auto newer = body["max_completion_tokens"].optional_integer(0, INT32_MAX))
    task.options.max_tokens = newer;
  const int64_t likeliest = body["top_logprobs"].optional_integer(0, 20).value_or(0);
  if (body["logprobs"].boolean_or(false)) task.likeliest = likeliest;
  if (likeliest > 0 && !task.likeliest) body["top_logprobs"].refuse("needs logprobs to be true");

  ignore_bookkeeping(body);
  body.ignore({"prediction"});  // a hint for speed
  body["modalities"].expect_only(Body::array({"text"}));
  body["verbosity"].expect_only("medium");
  const auto make_parser = chat.finish(body["messages"]);
  std::make_shared<ChatReply>(call, model)->start(body, std::move(task), make_parser);
}

}  // namespace sprat::server
