// OpenAI's /v1/responses, without stored state.
#include "sprat/base/strings.h"
#include "sprat/server/protocols/chat_request.h"
#include "sprat/server/protocols/responses_reply.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

std::string read_item_text(const Field& content) {
  return read_content(
      content, {"input_text", "output_text", "reasoning_text", "summary_text", "text", "refusal"});
}

// A reply comes back as several items, which a template wants as one turn.
void read_item(const Field& item, std::vector<ChatRequest::Turn>& turns) {
  const auto reply = [&](bool begins_anew) -> ChatRequest::Turn& {
    if (turns.empty() || turns.back().role != "assistant" || begins_anew)
      turns.push_back({.role = "assistant"});
    return turns.back();
  };
  const bool has_spoken =
      !turns.empty() && (!turns.back().content.empty() || !turns.back().calls.empty());
  const std::string type =
      item["type"].present()
          ? item["type"].one_of({"message", "reasoning", "function_call", "function_call_output"})
          : "message";
  if (type == "reasoning") {
    const Field text = item[item["content"].items().empty() ? "summary" : "content"];
    if (text.present()) reply(has_spoken).reasoning += read_item_text(text);
  } else if (type == "function_call") {
    const std::string space = item["namespace"].text_or("");
    reply(false).calls.push_back(
        {item["call_id"].text(),
         formatted("{}{}{}", space, space.empty() ? "" : namespace_separator, item["name"].text()),
         item["arguments"].text()});
  } else if (type == "function_call_output") {
    turns.push_back({.role = "tool",
                     .content = read_item_text(item["output"]),
                     .call_id = item["call_id"].text()});
  } else if (item["role"].one_of({"system", "developer", "user", "assistant"}) == "assistant") {
    reply(false).content += read_item_text(item["content"]);
  } else {
    turns.push_back({item["role"].is("user") ? "user" : "system", read_item_text(item["content"])});
  }
}

std::map<std::string, DeclaredTool> read_response_tools(const Call& call, ChatRequest& chat) {
  std::map<std::string, DeclaredTool> renamed;
  for (const Field& entry : call.body["tools"].items(most_inputs)) {
    const bool is_space = entry["type"].text() == "namespace";
    const std::string prefix =
        is_space ? entry["name"].text() + std::string(namespace_separator) : "";
    for (const Field& tool : is_space ? entry["tools"].items(most_inputs) : std::vector{entry}) {
      if (chat.leaves_out(tool["type"], "function")) continue;
      chat.add_tool(tool, tool["parameters"], prefix);
      if (is_space)
        renamed[prefix + tool["name"].text()] = {tool["name"].text(), entry["name"].text()};
    }
  }
  chat.report_left_out(*call.visit);
  chat.choose_as_openai(call.body, /*is_nested=*/false);
  return renamed;
}

Body echoed_settings(const Field& body, const ChatRequest& chat) {
  const auto given_or = [&](const char* key, const Body& fallback) {
    return body[key].present() ? body[key].value() : fallback;
  };
  Body tools = given_or("tools", Body::array());
  for (Body& tool : tools) {
    if (tool["type"] != "function") continue;
    tool.emplace("parameters", nullptr);
    tool.emplace("strict", false);
  }
  return {{"instructions", body["instructions"].value()},
          {"tools", std::move(tools)},
          {"tool_choice", given_or("tool_choice", "auto")},
          {"parallel_tool_calls", chat.parallel_calls},
          {"temperature", chat.task.options.sampling.temperature},
          {"top_p", chat.task.options.sampling.top_p},
          {"max_output_tokens", body["max_output_tokens"].value()},
          {"metadata", body["metadata"].value()}};
}

}  // namespace

void responses(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::text);
  for (const char* key : {"previous_response_id", "conversation", "prompt"}) {
    body[key].expect_only(nullptr,
                          "this server stores nothing, so send the whole conversation as input");
  }
  ChatRequest chat(body, *model.text);
  if (body["instructions"].present()) chat.turns.push_back({"system", body["instructions"].text()});
  if (body["input"].value().is_array()) {
    for (const Field& item : body["input"].items()) read_item(item, chat.turns);
  } else {
    chat.turns.push_back({"user", body["input"].text()});
  }
  auto renamed = read_response_tools(call, chat);
  if (const Field format = body["text"]["format"]; format.present())
    chat.set_format(format["type"], format["schema"]);
  chat.set_effort(body["reasoning"]["effort"]);
  chat.task.options.max_tokens = body["max_output_tokens"].optional_integer(0, INT32_MAX);

  ignore_bookkeeping(body);
  body.ignore({"max_tool_calls"});  // of hosted tools
  body["background"].expect_only(false);
  body["truncation"].expect_only("disabled");
  body["top_logprobs"].expect_only(0, "use /v1/chat/completions");
  for (const Field& extra : body["include"].items()) {
    if (extra.is("message.output_text.logprobs"))
      extra.expect_only(nullptr, "use /v1/chat/completions");
  }
  const auto make_parser = chat.finish(body["input"]);
  const auto reply = std::make_shared<ResponsesReply>(call, model, echoed_settings(body, chat),
                                                      std::move(renamed));
  reply->start(body, std::move(chat.task), make_parser);
}

}  // namespace sprat::server
