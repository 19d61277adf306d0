#include "sprat/train/data/example.h"

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/io/hub/paths.h"
#include "sprat/train/data/messages.h"

namespace sprat::train::data {
namespace {

using Kind = Example::Kind;

struct Layout {
  Kind kind;
  /// The second is the reply's, or the same.
  const char *first, *second;
};

// In order of preference, since published sets often carry a prompt or a text beside the columns
// from which it was made.
constexpr Layout layouts[] = {{Kind::chat, "messages", "messages"},
                              {Kind::chat, "conversations", "conversations"},
                              {Kind::completion, "prompt", "completion"},
                              {Kind::answer, "instruction", "output"},
                              {Kind::answer, "instruction", "response"},
                              {Kind::answer, "prompt", "response"},
                              {Kind::answer, "prompt", "output"},
                              {Kind::answer, "input", "output"},
                              {Kind::text, "text", "text"}};
constexpr std::string_view optional_columns[] = {"context", "history",   "system",
                                                 "tools",   "functions", "chat_template_kwargs"};

OrderedJson with_column_names(OrderedJson record) {
  OrderedJson named = OrderedJson::object();
  for (const auto& member : record.items()) {
    const std::string name = column_name(member.key());
    if (is_known_column(name) && named.contains(name)) {
      fail(Fault::file, "two columns are named {}", name);
    }
    named[name] = std::move(member.value());
  }
  return named;
}

[[noreturn]] void refuse_columns(const Part& record) {
  for (const Layout& layout : layouts) {
    const bool is_named = record.value().contains(layout.second);
    if (is_named && record[layout.first].present()) record[layout.second].reject("a string");
  }
  hub::Names names;
  for (const auto& member : record.value().items()) {
    if (!member.value().is_null()) names.push_back(json_quote(member.key()));
  }
  fail(Fault::file, "a record should have {}, and this one has {}", wanted_columns,
       names.empty() ? "nothing" : hub::some_of(names));
}

// A table has every column in every row, so an empty reply gives way to one that is filled.
Layout layout_of(const Part& record) {
  std::vector<Layout> filled, empty;
  for (const Layout& layout : layouts) {
    if (!record[layout.first].present() || !record[layout.second].present()) continue;
    (record[layout.second].blank() ? empty : filled).push_back(layout);
  }
  if (filled.empty() && empty.empty()) refuse_columns(record);
  if (filled.empty()) return empty[0];
  for (const Layout& other : filled) {
    const bool is_rival = other.kind != Kind::text &&
                          (other.kind == Kind::chat) == (filled[0].kind == Kind::chat) &&
                          record[other.second].value() != record[filled[0].second].value();
    if (!is_rival) continue;
    fail(Fault::file, "the record has both {} and {}, which differ; keep the one to learn",
         filled[0].second, other.second);
  }
  return filled[0];
}

// An instruction is followed by what it is about. A prompt may have been made from that already.
std::string question_in(const Part& record, const Layout& layout) {
  std::string question = record[layout.first].text();
  if (layout.kind != Kind::answer) return question;
  const bool may_quote = layout.first != std::string_view("instruction");
  for (const Part& part : {record["input"], record["context"]}) {
    if (part.blank() || (may_quote && question.find(part.text()) != question.npos)) continue;
    question += (question.empty() ? "" : "\n\n") + part.text();
  }
  return question;
}

// TRL lets a prompt and a completion be lists of messages. In a cell, only its keys tell such a
// list from a reply that is meant to be JSON.
bool holds_messages(const Part& part) {
  if (!part.value().is_string()) return part.value().is_array();
  const auto wrapped = parse_object(R"({"all":)" + part.text() + "}");
  if (!wrapped) return false;
  const OrderedJson& all = (*wrapped)["all"];
  return all.is_array() && !all.empty() && all[0].contains("role") && all[0].contains("content");
}

void read_exchange(const Part& record, const Layout& layout, Example& example) {
  std::vector<Message>& messages = example.messages;
  const Part prompt = record[layout.first], reply = record[layout.second];
  for (const Part& earlier : record["history"].decoded().items()) {
    const std::vector<Part> pair = earlier.items();
    if (pair.size() != 2) earlier.reject("a question and its answer");
    messages.insert(messages.end(), {{{"user", pair[0].text()}}, {{"assistant", pair[1].text()}}});
    example.kind = Kind::chat;
  }
  const bool is_listed = holds_messages(prompt);
  if (is_listed) {
    read_messages(prompt, messages);
    for (Message& message : messages) message.learned = false;
    example.kind = Kind::chat;
  } else {
    messages.push_back({{"user", question_in(record, layout)}});
    // An empty prompt is a way to train on completions alone, but an answer needs a question.
    if (layout.kind == Kind::answer && trimmed(messages.back().turn.content).empty()) {
      fail(Fault::file, "the record has no instruction, prompt or input for its {}", layout.second);
    }
  }
  if (is_listed ? holds_messages(reply) : reply.value().is_array()) {
    read_messages(reply, messages);
    example.kind = Kind::chat;
  } else {
    messages.push_back({{"assistant", reply.text()}, /*learned=*/true});
  }
}

void add_system_column(const Part& system, std::vector<Message>& messages) {
  if (system.blank()) return;
  if (messages.empty() || messages[0].turn.role != "system") {
    messages.insert(messages.begin(), Message{{"system", system.text()}});
  } else if (messages[0].turn.content != system.text()) {
    fail(Fault::file, "the system column and the first message differ; keep one of them");
  }
}

Tool read_tool(const Part& listed) {
  const Part tool = listed.decoded();
  const Part function = tool["function"].present() ? tool["function"] : tool;
  const Part parameters = function["parameters"].decoded();
  return {function["name"].text(), function["description"].text_or_empty(),
          parameters.present() ? parameters.object() : OrderedJson()};
}

}  // namespace

Example read_example(std::string_view json) {
  const OrderedJson columns = with_column_names(parse_ordered(json, "the record"));
  const Part record(columns);
  const Layout layout = layout_of(record);
  if (layout.kind == Kind::text) return {layout.kind, record["text"].text()};

  Example example = {layout.kind};
  if (layout.kind == Kind::chat) {
    read_messages(record[layout.first], example.messages);
  } else {
    read_exchange(record, layout, example);
  }
  pair_calls_with_results(example.messages);
  add_system_column(record["system"], example.messages);
  for (const Part& tool : record.first_of({"tools", "functions"}).decoded().items()) {
    example.tools.push_back(read_tool(tool));
  }
  if (const Part variables = record["chat_template_kwargs"].decoded(); variables.present()) {
    example.variables = variables.object();
  }
  return example;
}

std::string column_name(std::string_view written) { return lower_case(trimmed(written)); }

bool is_known_column(std::string_view name) {
  const auto uses = [&](const Layout& one) { return name == one.first || name == one.second; };
  return std::ranges::any_of(layouts, uses) || std::ranges::count(optional_columns, name) > 0;
}

bool has_layout(const std::vector<std::string>& names) {
  return std::ranges::any_of(layouts, [&](const Layout& layout) {
    return hub::contains(names, layout.first) && hub::contains(names, layout.second);
  });
}

}  // namespace sprat::train::data
