#include "sprat/text/replies/argument_grammar.h"

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/replies/gemma_grammar.h"
#include "sprat/text/replies/member_grammar.h"

namespace sprat::replies {
namespace {

// Python's spellings of those of JSON's words that `value` takes.
std::vector<Grammar> python_words(const Grammar& value, std::string_view after) {
  std::vector<Grammar> words;
  for (const auto& [json, python] :
       {std::pair("true", "True"), {"false", "False"}, {"null", "None"}}) {
    if (value.accepts(json)) words.push_back(Grammar::literal(python + std::string(after)));
  }
  return words;
}

Grammar root_members(const ToolSchema& schema, const MemberSpelling& spelling) {
  const std::optional<Grammar> members = member_grammar(schema, schema.root(), spelling);
  if (!members) schema.cannot_enforce(R"(a "required" member that nothing fits)");
  return *members;
}

Grammar python_arguments(const ToolSchema& schema) {
  const MemberSpelling spelling = {.separator = ", ",
                                   .key = "@=",
                                   .quote = "\"",
                                   .value = [&](const Schema& part) -> std::optional<Grammar> {
                                     const Grammar json = schema.json_of(part);
                                     std::vector<Grammar> options = python_words(json, "");
                                     options.push_back(json);
                                     return Grammar::choice(options);
                                   }};
  return enclosed("(", root_members(schema, spelling), ")");
}

Grammar tag_arguments(const ToolSchema& schema, const Tags& tags) {
  const std::string_view closes = trimmed(tags.closes);
  const std::string end = tags.padding + std::string(closes);
  const MemberSpelling spelling = {
      .key = tags.key + tags.padding, .value = [&](const Schema& part) -> std::optional<Grammar> {
        std::vector<Grammar> options = python_words(schema.json_of(part), end);
        options.push_back(schema.text_of(part, end));
        return enclosed("", Grammar::choice(options), tags.closes.substr(closes.size()));
      }};
  return root_members(schema, spelling);
}

Grammar arguments_of(const CallSyntax& syntax, const ToolSchema& schema) {
  // This also checks the whole schema, so that its faults are reported with their true paths.
  Grammar json = schema.whole();
  if (syntax.arguments == Arguments::json) return json;
  if (syntax.arguments == Arguments::gemma) return gemma_arguments(schema);
  return syntax.arguments == Arguments::python ? python_arguments(schema)
                                               : tag_arguments(schema, syntax.tags);
}

}  // namespace

std::vector<ToolGrammar> argument_grammars(const CallSyntax& syntax, std::string_view tools,
                                           const std::optional<std::string>& only) {
  const Schema list = parse_list(tools, "tools");
  std::vector<ToolGrammar> grammars;
  for (const Schema& tool : list) {
    const std::string& name = function_name(tool, "tools");
    if (only && name != *only) continue;
    if (!is_name(name)) {
      fail(Fault::argument,
           "the tool {} cannot be called; use letters, digits, _ and - in its name",
           json_quote(name));
    }
    const ToolSchema schema(name, member_or_null(tool["function"], "parameters"));
    grammars.push_back({name, arguments_of(syntax, schema)});
  }
  if (!grammars.empty()) return grammars;
  if (only) fail(Fault::argument, "the function {} is not among the tools", json_quote(*only));
  fail(Fault::argument, "a tool call is required, but there are no tools");
}

}  // namespace sprat::replies
