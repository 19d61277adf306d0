#include "sprat/server/protocols/responses_reply.h"

namespace sprat::server {
namespace {

std::string item_id(const Block& block) {
  return (block.is_call() ? "fc_" : block.is_reasoning() ? "rs_" : "msg_") + block.id;
}

std::string text_event(const Block& block) {
  return block.is_call()        ? "function_call_arguments"
         : block.is_reasoning() ? "reasoning_text"
                                : "output_text";
}

}  // namespace

Body ResponsesReply::part(const Block& block) const {
  if (block.is_reasoning()) return {{"type", "reasoning_text"}, {"text", block.text}};
  return {{"type", "output_text"},
          {"text", block.text},
          {"annotations", Body::array()},
          {"logprobs", Body::array()}};
}

Body ResponsesReply::item(const Block& block, std::string_view status) const {
  Body whole_item = {{"id", item_id(block)}, {"status", status}};
  if (block.is_call()) {
    whole_item.update({{"type", "function_call"},
                       {"call_id", block.id},
                       {"name", block.name},
                       {"arguments", block.text}});
    if (const auto tool = tools_.find(block.name); tool != tools_.end()) {
      whole_item.update({{"name", tool->second.name}, {"namespace", tool->second.space}});
    }
    return whole_item;
  }
  whole_item.update(block.is_reasoning() ? Body{{"type", "reasoning"}, {"summary", Body::array()}}
                                         : Body{{"type", "message"}, {"role", "assistant"}});
  whole_item["content"] = block.text.empty() ? Body::array() : Body::array({part(block)});
  return whole_item;
}

std::string_view ResponsesReply::status() const {
  return answers_[0].is_cut_short() ? "incomplete" : "completed";
}

Body ResponsesReply::response(std::string_view state) const {
  Body reply = {{"id", id_},
                {"object", "response"},
                {"created_at", created_},
                {"status", state},
                {"model", model_.id},
                {"error", nullptr},
                {"incomplete_details", nullptr},
                {"output", Body::array()}};
  reply.update(echoed_);
  if (state == "incomplete") reply["incomplete_details"] = {{"reason", "max_output_tokens"}};
  const Answer& answer = answers_[0];
  if (!answer.ending) return reply;

  for (const Block& block : answer.blocks)
    reply["output"].push_back(
        item(block, &block == &answer.blocks.back() ? status() : "completed"));
  const Usage used = usage();
  const auto reasoning =
      model_.tokenizer().encode(answer.joined(ReplyEvent::Kind::reasoning), {.add_special = false});
  reply["usage"] = {
      {"input_tokens", used.prompt},
      {"input_tokens_details", {{"cached_tokens", used.cached}, {"cache_write_tokens", 0}}},
      {"output_tokens", used.generated},
      {"output_tokens_details",
       {{"reasoning_tokens", std::min<int64_t>(used.generated, std::ssize(reasoning))}}},
      {"total_tokens", used.prompt + used.generated}};
  return reply;
}

void ResponsesReply::emit(const std::string& type, Body event) {
  event.update({{"type", type}, {"sequence_number", events_++}});
  send(type, dumped(event));
}

void ResponsesReply::emit_about_block(const std::string& type, Body event) {
  const std::vector<Block>& blocks = answers_[0].blocks;
  event.update({{"item_id", item_id(blocks.back())}, {"output_index", blocks.size() - 1}});
  if (!blocks.back().is_call()) event["content_index"] = 0;
  if (type.starts_with("output_text")) event["logprobs"] = Body::array();
  emit("response." + type, std::move(event));
}

void ResponsesReply::emit_item(const std::string& type, Body whole_item) {
  emit("response.output_item." + type,
       {{"output_index", answers_[0].blocks.size() - 1}, {"item", std::move(whole_item)}});
}

void ResponsesReply::on_start() {
  emit("response.created", {{"response", response("in_progress")}});
  on_silence();
}

void ResponsesReply::on_block_start(const Answer& answer) {
  const Block& block = answer.blocks.back();
  emit_item("added", item(block, "in_progress"));
  if (!block.is_call()) emit_about_block("content_part.added", {{"part", part(block)}});
}

void ResponsesReply::on_block_text(const Answer& answer, const std::string& added) {
  emit_about_block(text_event(answer.blocks.back()) + ".delta", {{"delta", added}});
}

void ResponsesReply::on_block_end(const Answer& answer) {
  const Block& block = answer.blocks.back();
  Body finished = item(block, status());
  emit_about_block(text_event(block) + ".done",
                   block.is_call() ? Body{{"name", finished["name"]}, {"arguments", block.text}}
                                   : Body{{"text", block.text}});
  if (!block.is_call()) emit_about_block("content_part.done", {{"part", part(block)}});
  emit_item("done", std::move(finished));
}

void ResponsesReply::on_end() {
  emit("response." + std::string(status()), {{"response", whole()}});
}

void ResponsesReply::on_silence() {
  emit("response.in_progress", {{"response", response("in_progress")}});
}

void ResponsesReply::on_failure(const Refusal& refusal) {
  Body failed = response("failed");
  failed["error"] = {{"code", refusal.status < 500 ? "invalid_prompt" : "server_error"},
                     {"message", refusal.message}};
  emit("response.failed", {{"response", std::move(failed)}});
}

}  // namespace sprat::server
