// Anthropic's /v1/messages.
#include "sprat/server/protocols/chat_request.h"
#include "sprat/server/protocols/reply.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

class MessagesReply final : public Reply {
 public:
  MessagesReply(const Call& call, const ServedModel& model) : Reply(call, model, new_id("msg_")) {}

 private:
  static Body content_block(const Block& block) {
    if (block.is_reasoning())
      return {{"type", "thinking"}, {"thinking", block.text}, {"signature", ""}};
    if (!block.is_call()) return {{"type", "text"}, {"text", block.text}};
    return {{"type", "tool_use"},
            {"id", block.id},
            {"name", block.name},
            {"input", parse_object(block.text).value_or(Body::object())}};
  }

  Body stop() const {
    const Answer& answer = answers_[0];
    if (!answer.ending) return {{"stop_reason", nullptr}, {"stop_sequence", nullptr}};
    const std::string& matched = answer.ending->stop;
    const char* reason = answer.is_cut_short()     ? "max_tokens"
                         : !matched.empty()        ? "stop_sequence"
                         : answer.call_count() > 0 ? "tool_use"
                                                   : "end_turn";
    return {{"stop_reason", reason}, {"stop_sequence", matched.empty() ? Body() : Body(matched)}};
  }

  // Here the cached tokens are not among the input's.
  Body usage_body() const {
    const Usage used = usage();
    return {{"input_tokens", used.prompt - used.cached},
            {"cache_read_input_tokens", used.cached},
            {"cache_creation_input_tokens", 0},
            {"output_tokens", used.generated}};
  }

  Body whole() const override {
    Body message = {{"id", id_},          {"type", "message"},        {"role", "assistant"},
                    {"model", model_.id}, {"content", Body::array()}, {"usage", usage_body()}};
    for (const Block& block : answers_[0].blocks)
      message["content"].push_back(content_block(block));
    message.update(stop());
    return message;
  }

  void emit(const char* type, Body event = Body::object()) const {
    event["type"] = type;
    send(type, dumped(event));
  }

  void on_start() override { emit("message_start", {{"message", whole()}}); }

  void on_block_start(const Answer& answer) override {
    emit("content_block_start", {{"index", answer.blocks.size() - 1},
                                 {"content_block", content_block(answer.blocks.back())}});
  }

  void on_block_text(const Answer& answer, const std::string& added) override {
    const Block& block = answer.blocks.back();
    const std::string key = block.is_reasoning() ? "thinking" : "text";
    const Body delta = block.is_call() ? Body{{"type", "input_json_delta"}, {"partial_json", added}}
                                       : Body{{"type", key + "_delta"}, {key, added}};
    emit("content_block_delta", {{"index", answer.blocks.size() - 1}, {"delta", delta}});
  }

  void on_block_end(const Answer& answer) override {
    emit("content_block_stop", {{"index", answer.blocks.size() - 1}});
  }

  void on_end() override {
    emit("message_delta", {{"delta", stop()}, {"usage", usage_body()}});
    emit("message_stop");
  }

  void on_silence() override { emit("ping"); }
  void on_failure(const Refusal& refusal) override {
    send("error", refusal.body(Dialect::anthropic));
  }
};

// One agent opens with a line that changes on every request, which would defeat the prefix cache.
std::string without_billing_line(std::string system) {
  if (!system.starts_with("x-anthropic-billing-header:")) return system;
  const size_t end = system.find('\n');
  return end == system.npos ? "" : system.substr(end + 1);
}

// The results of tools come inside the user's message, and become turns of their own before it.
void read_anthropic_message(const Field& message, std::vector<ChatRequest::Turn>& turns) {
  ChatRequest::Turn turn = {message["role"].one_of({"user", "assistant", "system"})};
  const size_t before = turns.size();
  const Field content = message["content"];
  if (!content.value().is_array()) turn.content = content.text();
  for (const Field& block : content.value().is_array() ? content.items() : std::vector<Field>()) {
    const std::string& type =
        block["type"].one_of({"text", "thinking", "redacted_thinking", "tool_use", "tool_result"});
    if (type == "text") turn.content += (turn.content.empty() ? "" : "\n") + block["text"].text();
    if (type == "thinking") turn.reasoning += block["thinking"].text();
    if (type == "tool_use")
      turn.calls.push_back(
          {block["id"].text(), block["name"].text(), dumped(block["input"].object())});
    if (type != "tool_result") continue;
    const std::string result =
        block["content"].present() ? read_content(block["content"], {"text"}) : "";
    turns.push_back({.role = "tool",
                     .content = (block["is_error"].boolean_or(false) ? "Error: " : "") + result,
                     .call_id = block["tool_use_id"].text()});
  }
  if (turns.size() == before || !turn.content.empty()) turns.push_back(std::move(turn));
}

void read_anthropic_tools(const Call& call, ChatRequest& chat) {
  for (const Field& tool : call.body["tools"].items(most_inputs)) {
    if (!chat.leaves_out(tool["type"], "custom")) chat.add_tool(tool, tool["input_schema"]);
  }
  chat.report_left_out(*call.visit);
  const Field choice = call.body["tool_choice"];
  const std::string mode =
      choice.present() ? choice["type"].one_of({"auto", "any", "tool", "none"}) : "auto";
  mode == "tool" ? chat.choose_tool(choice["name"])
                 : chat.choose_tools(mode == "any" ? "required" : mode);
  chat.parallel_calls = !choice["disable_parallel_tool_use"].boolean_or(false);
}

ChatRequest read_anthropic_request(const Call& call, const TextModel& model) {
  const Field& body = call.body;
  ChatRequest chat(body, model);
  const std::string system =
      body["system"].present() ? without_billing_line(read_content(body["system"], {"text"})) : "";
  if (!system.empty()) chat.turns.push_back({"system", system});
  if (body["messages"].items().empty()) body["messages"].refuse("should have at least one message");
  for (const Field& message : body["messages"].items()) read_anthropic_message(message, chat.turns);
  if (chat.turns.back().role == "assistant" && chat.turns.back().calls.empty()) {
    chat.prefill = chat.turns.back().content;
    chat.turns.pop_back();
  }
  read_anthropic_tools(call, chat);

  if (const Field thinking = body["thinking"]; thinking.present()) {
    chat.set_variable("enable_thinking",
                      thinking["type"].one_of({"enabled", "adaptive", "disabled"}) != "disabled");
  }
  chat.set_effort(body["output_config"]["effort"]);
  if (const Field format = body["output_config"]["format"]; format.present())
    chat.set_format(format["type"], format["schema"]);
  // Context management only permits leaving old turns out.
  body.ignore({"metadata", "cache_control", "service_tier", "inference_geo", "speed", "diagnostics",
               "user_profile_id", "workspace_id", "context_management"});
  return chat;
}

}  // namespace

void messages(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::text);
  ChatRequest chat = read_anthropic_request(call, *model.text);
  chat.task.options.max_tokens = body["max_tokens"].integer(0, INT32_MAX);
  chat.task.options.stops = read_stops(body["stop_sequences"]);
  const auto make_parser = chat.finish(body["messages"]);
  std::make_shared<MessagesReply>(call, model)->start(body, std::move(chat.task), make_parser);
}

void count_message_tokens(const Call& call) {
  const ChatRequest chat = read_anthropic_request(call, *model_for(call, Need::text).text);
  call.body.ignore({"max_tokens", "stop_sequences", "stream"});
  call.body.expect_all_read();
  call.respond({{"input_tokens", chat.tokens().size()}});
}

}  // namespace sprat::server
