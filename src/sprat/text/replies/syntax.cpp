#include "sprat/text/replies/syntax.h"

namespace sprat::replies {
namespace {

constexpr const char* object_head = R"({"name": "$", "arguments": )";

CallSyntax hermes() {
  return {.name = "Hermes",
          .opens = {"<tool_call>\n"},
          .head = {object_head},
          .tail = {"}"},
          .between = {"\n</tool_call>\n<tool_call>\n"},
          .closes = "\n</tool_call>",
          .is_object = true,
          .signs = {"<tool_call>\n{\"name\":"}};
}

CallSyntax qwen_xml() {
  return {.name = "Qwen XML",
          .opens = {"<tool_call>\n", ""},  // Qwen3-Coder often leaves it out
          .head = {"<function=$>\n"},
          .arguments = Arguments::tags,
          .tags = {"<parameter=@>", "\n", "</parameter>\n"},
          .tail = {"</function>"},
          .between = {"\n</tool_call>\n<tool_call>\n"},
          .closes = "\n</tool_call>"};
}

CallSyntax seed() {
  CallSyntax syntax = qwen_xml();
  syntax.name = "Seed";
  syntax.opens = {"<seed:tool_call>\n"};
  syntax.tags.padding = "";
  syntax.between = {"\n</seed:tool_call>\n<seed:tool_call>\n"};
  syntax.closes = "\n</seed:tool_call>";
  return syntax;
}

CallSyntax glm() {
  return {.name = "GLM",
          .head = {"<tool_call>$\n", "<tool_call>$"},
          .arguments = Arguments::tags,
          .tags = {"<arg_key>@</arg_key>\n<arg_value>", "", "</arg_value>\n"},
          .tail = {"</tool_call>"},
          .between = {"\n"},
          .ends = {"<|observation|>", "<|user|>"}};
}

CallSyntax gemma4() {
  return {.name = "Gemma 4",
          .head = {"<|tool_call>call:$"},
          .arguments = Arguments::gemma,
          .tail = {"<tool_call|>"},
          .between = {""}};
}

CallSyntax lfm2() {
  return {.name = "LFM2",
          .opens = {"<|tool_call_start|>[", "<|tool_call_start|> ["},
          .head = {"$"},
          .arguments = Arguments::python,
          .between = {", "},
          .closes = "]<|tool_call_end|>",
          .signs = {"List of tools: [", "<|tool_list_start|>"}};
}

CallSyntax harmony() {
  return {.name = "Harmony",
          .head = {" to=functions.$<|channel|>commentary json<|message|>",
                   "<|channel|>commentary to=functions.$ <|constrain|>json<|message|>",
                   "to=functions.$ <|channel|>*<|message|>",
                   "to=functions.$ <|channel|>*<|constrain|>*<|message|>",
                   "<|channel|># to=functions.$*<|message|>",
                   "<|channel|># to=functions.$*<|constrain|>*<|message|>"},
          .begins_message = true};
}

CallSyntax muse_glimmer() {
  // The recipient repeats the name, or is its namespace.
  const std::string message = " to=$<|message|><atem:function_calls>\n";
  return {.name = "Muse Glimmer",
          .opens = {message},
          .head = {"<atem:invoke name=\"$\">\n"},
          .arguments = Arguments::tags,
          .tags = {"<atem:parameter name=\"@\">", "", "</atem:parameter>\n"},
          .tail = {"</atem:invoke>"},
          .between = {"\n</atem:function_calls><|eom|><|start|>assistant" + message, "\n"},
          .closes = "\n</atem:function_calls>",
          .begins_message = true};
}

CallSyntax deepseek_v31() {
  return {.name = "DeepSeek V3.1",
          .opens = {"<｜tool▁calls▁begin｜>"},
          .head = {"<｜tool▁call▁begin｜>$<｜tool▁sep｜>"},
          .tail = {"<｜tool▁call▁end｜>"},
          .between = {""},
          .closes = "<｜tool▁calls▁end｜>"};
}

CallSyntax deepseek_r1() {
  CallSyntax syntax = deepseek_v31();
  syntax.name = "DeepSeek R1";
  syntax.head = {"<｜tool▁call▁begin｜>function<｜tool▁sep｜>$\n```json\n"};
  syntax.tail = {"\n```<｜tool▁call▁end｜>"};
  syntax.between = {"\n"};
  return syntax;
}

CallSyntax mistral() {
  return {.name = "Mistral",
          .head = {"[TOOL_CALLS]$[CALL_ID]#[ARGS]", "[TOOL_CALLS]$[ARGS]"},
          .between = {""}};
}

CallSyntax mistral_nemo() {
  return {.name = "Mistral Nemo",
          .opens = {"[TOOL_CALLS][", "[TOOL_CALLS] ["},
          .head = {object_head},
          .tail = {R"(, "id": "#"})", "}"},
          .between = {", "},
          .closes = "]",
          .is_object = true};
}

CallSyntax granite() {
  CallSyntax syntax = mistral_nemo();
  syntax.name = "Granite";
  syntax.opens = {"<|tool_call|>[", "<|tool_call|> ["};
  syntax.tail = {"}"};
  syntax.signs = {"<|tool_call|> followed by a JSON list"};
  return syntax;
}

CallSyntax apertus() {
  return {.name = "Apertus",
          .opens = {"<|tools_prefix|>["},
          .head = {R"({"$": )"},
          .tail = {"}"},
          .between = {", "},
          .closes = "]<|tools_suffix|>"};
}

CallSyntax llama3() {
  return {.name = "Llama 3",
          .opens = {"", "<|python_tag|> "},
          .head = {R"({"name": "$", "parameters": )"},
          .tail = {"}"},
          .is_object = true,
          .begins_message = true,
          .is_unmarked = true,
          .ends = {"<|eom_id|>", "<|eot_id|>"}};
}

}  // namespace

Marker CallSyntax::head_after(const Marker& before) const {
  const char* const first = arguments == Arguments::python ? "("
                            : arguments == Arguments::tags ? " <"
                                                           : " {";
  return joined(joined(before, head), {first});
}

std::span<const Framing> framings() {
  static const Framing all[] = {
      {.sign = "<|channel|>final<|message|>",
       .opens = "<|channel|>analysis<|message|>",
       .closes = "<|end|>",
       .resumes = "<|start|>assistant",
       .answer = {"<|channel|>final<|message|>", "<|channel|>final <|constrain|>#<|message|>",
                  "<|channel|>#<|message|>"},
       .breaks = {"<|end|>", "<|start|>assistant"},
       .ends = {"<|return|>", "<|call|>"}},
      {.sign = " to=user<|message|>",
       .opens = " to=self<|message|>",
       .closes = "<|eom|>",
       .resumes = "<|start|>assistant",
       .answer = {" to=user<|message|>", "<|message|>"},
       .breaks = {"<|eom|>", "<|start|>assistant"},
       .ends = {"<|eot|>"}},
      {.sign = "<|turn>model",
       .opens = "<|channel>thought\n",
       .closes = "<channel|>",
       .ends = {"<turn|>", "<|tool_response>", "<eos>"}},
      {.sign = "<seed:think>", .opens = "<seed:think>", .closes = "</seed:think>"},
      {.sign = "<|assistant_start|>", .opens = "<|inner_prefix|>", .closes = "<|inner_suffix|>"},
      {.sign = "[THINK]", .opens = "[THINK]", .closes = "[/THINK]"},
      {.opens = "<think>", .closes = "</think>"}};
  return all;
}

std::span<const CallSyntax> call_syntaxes() {
  static const CallSyntax all[] = {hermes(),       qwen_xml(),    seed(),    glm(),
                                   gemma4(),       lfm2(),        harmony(), muse_glimmer(),
                                   deepseek_v31(), deepseek_r1(), mistral(), mistral_nemo(),
                                   granite(),      apertus(),     llama3()};
  return all;
}

}  // namespace sprat::replies
