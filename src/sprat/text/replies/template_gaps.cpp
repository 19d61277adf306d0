#include "sprat/text/replies/template_gaps.h"

#include "sprat/base/error.h"
#include "sprat/text/replies/tool_schema.h"

namespace sprat::replies {
namespace {

std::string arguments_in(const CallSyntax& syntax, const Schema& given) {
  std::string text = given.is_string() ? given.get<std::string>() : given.dump();
  const auto arguments = parse_object(text.empty() || given.is_null() ? "{}" : text);
  if (!arguments) return text;  // a call that went wrong is shown as it was
  if (syntax.arguments == Arguments::json) return arguments->dump();
  std::vector<std::string> members;
  for (const auto& item : arguments->items()) {
    members.push_back(item.key() + "=" + item.value().dump());
  }
  return "(" + join(members) + ")";
}

}  // namespace

std::string instructions_in(const CallSyntax& syntax, std::string_view tools) {
  return formatted(
      "## Tools\n\nYou can call these tools:\n{}\n\n"
      "To call one, write exactly this, with its NAME and its ARGUMENTS as a JSON object:\n"
      "{}ARGUMENTS{}{}",
      tools, spelt(syntax.opens[0] + syntax.head.back(), "NAME"), syntax.tail.back(),
      syntax.closes);
}

std::string calls_in(const CallSyntax& syntax, std::string_view tool_calls) {
  std::string text;
  for (const Schema& call : parse_list(tool_calls, "tool_calls")) {
    const std::string& before = text.empty() ? syntax.opens[0] : syntax.between.at(0);
    text += spelt(before + syntax.head[0], function_name(call, "tool_calls"));
    text += arguments_in(syntax, member_or_null(call["function"], "arguments")) + syntax.tail[0];
  }
  return text.empty() ? text : text + syntax.closes;
}

}  // namespace sprat::replies
