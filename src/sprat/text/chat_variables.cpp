#include "sprat/text/chat_variables.h"

#include "sprat/base/error.h"
#include "sprat/text/jinja/json.h"

namespace sprat {
namespace {

using jinja::Dict;
using jinja::Kind;
using jinja::Value;

// None if it is absent, or if `object` is not a dict.
Value member(Value object, std::string_view key) {
  const Value* value = object.is(Kind::dict) ? object.dict().find(key) : nullptr;
  return value == nullptr ? Value() : *value;
}

Value with_member(Value object, std::string_view key, Value value) {
  Dict* const copy = jinja::create<Dict>();
  for (const jinja::Entry& entry : object.dict().entries()) copy->set(entry.key, entry.value);
  copy->set(key, value);
  return Value(copy);
}

/// Gives a changed value, or nothing if there is nothing to change.
using Change = std::optional<Value> (*)(Value);

std::optional<Value> change_each(Value list, Change change) {
  if (!list.is(Kind::list)) return std::nullopt;
  jinja::ListBuilder items;
  bool changed = false;
  for (const Value item : list.items()) {
    const auto result = change(item);
    changed |= result.has_value();
    items.push(result.value_or(item));
  }
  return changed ? std::optional(Value::list(items.items())) : std::nullopt;
}

std::optional<Value> normalise_message(Value message) {
  Value reasoning;
  for (const std::string_view name : {"reasoning_content", "thinking", "reasoning"}) {
    if (reasoning.is(Kind::none)) reasoning = member(message, name);
  }
  Dict* const fields = jinja::create<Dict>();
  if (!reasoning.is(Kind::none)) fields->set("thinking", reasoning);
  for (const auto& [key, value] : message.dict().entries()) {
    if (!value.is(Kind::none)) fields->set(key, value);
  }
  if (!reasoning.is(Kind::none)) fields->set("reasoning_content", reasoning);
  return Value(fields);
}

std::optional<Value> decode_function(Value function) {
  const Value arguments = member(function, "arguments");
  if (!arguments.is(Kind::text)) return std::nullopt;
  try {
    const Value decoded = jinja::read_json(arguments.text().empty() ? "{}" : arguments.text(), "");
    if (decoded.is(Kind::dict)) return with_member(function, "arguments", decoded);
  } catch (const Error& error) {
    if (error.fault() != Fault::argument) throw;
  }
  return std::nullopt;  // the template's own error will say that it needs a mapping
}

std::optional<Value> decode_arguments(Value message) {
  const auto calls = change_each(member(message, "tool_calls"), [](Value call) {
    const auto function = decode_function(member(call, "function"));
    return function ? with_member(call, "function", *function) : decode_function(call);
  });
  return calls ? with_member(message, "tool_calls", *calls) : calls;
}

std::optional<Value> join_text_parts(Value message) {
  const Value parts = member(message, "content");
  if (!parts.is(Kind::list)) return std::nullopt;
  jinja::TextBuilder text;
  std::string_view separator;
  for (const Value part : parts.items()) {
    const Value piece = member(part, "text");
    if (!equal(member(part, "type"), Value::text("text")) || !piece.is(Kind::text)) {
      return std::nullopt;
    }
    text << std::exchange(separator, "\n") << piece.text();
  }
  return with_member(message, "content", Value::text(text.text()));
}

// Only a reply can have no content. Elsewhere its absence is more likely a misspelt key.
std::optional<Value> add_empty_content(Value message) {
  if (!member(message, "content").is(Kind::none) ||
      !equal(member(message, "role"), Value::text("assistant"))) {
    return std::nullopt;
  }
  return with_member(message, "content", Value::text(""));
}

void require_list_of_objects(Value list, std::string_view name, std::string_view source) {
  if (list.is(Kind::none)) return;
  if (!list.is(Kind::list)) fail(Fault::argument, "{}: {} should be an array", source, name);
  for (const Value& item : list.items()) {
    if (item.is(Kind::dict)) continue;
    fail(Fault::argument, "{}: {}[{}] should be an object", source, name,
         &item - list.items().data());
  }
}

}  // namespace

void add_chat_variables(Dict& variables, Value given, std::string_view source) {
  if (!given.is(Kind::dict)) {
    fail(Fault::argument, R"({} should be a JSON object, such as {{"messages": [...]}})", source);
  }
  for (const std::string_view name : {"messages", "tools", "documents"}) {
    require_list_of_objects(member(given, name), name, source);
  }
  if (is_true(member(given, "continue_final_message"))) {
    fail(Fault::unsupported, "{}: continue_final_message is not supported", source);
  }
  variables.set("tools", Value());
  variables.set("documents", Value());
  variables.set("add_generation_prompt", Value::boolean(false));
  for (const auto& [name, value] : given.dict().entries()) variables.set(name, value);
  if (const auto messages = change_each(member(given, "messages"), normalise_message)) {
    variables.set("messages", *messages);
  }
}

std::vector<Value> respelled_messages(Value messages) {
  std::vector<Value> spellings = {messages};
  for (const Change change : {decode_arguments, join_text_parts, add_empty_content}) {
    for (size_t index = 0, known = spellings.size(); index < known; ++index) {
      if (const auto changed = change_each(spellings[index], change)) spellings.push_back(*changed);
    }
  }
  spellings.erase(spellings.begin());
  return spellings;
}

}  // namespace sprat
