#include "cli/chat.h"

#include <optional>

#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"

namespace sprat::cli {
namespace {

constexpr std::string_view quotes = R"(""")";
constexpr std::string_view help = R"(/clear   forget the conversation
/bye     leave; Ctrl-D does too
"""      start and end a message of several lines; a final \ also continues one
Ctrl-C   stop an answer, or drop what you have typed
Up, Down and Ctrl-R bring back earlier messages.
)";

// Nothing when the user leaves; empty when they drop what they have typed.
std::optional<std::string> read_message(LineEditor& editor) {
  std::string message;
  for (const char* prompt = ">>> ";; prompt = "... ") {
    const auto [ending, line] = editor.read(prompt);
    if (ending != LineEditor::Ending::line) {
      print_status("\n");
      if (ending == LineEditor::Ending::end_of_input && message.empty()) return std::nullopt;
      if (ending == LineEditor::Ending::end_of_input) return message;
      if (message.empty()) note("Ctrl-D or /bye leaves.");
      return "";
    }
    message += line;
    if (!LineEditor::more_is_waiting()) {
      if (message.starts_with(quotes)) {
        if (message.size() >= 2 * quotes.size() && message.ends_with(quotes)) return message;
      } else if (line.ends_with('\\')) {
        message.pop_back();
      } else {
        return message;
      }
    }
    message += '\n';
  }
}

// Drops the quotes of a message of several lines, and the line breaks next to them.
std::string unquoted(std::string_view message) {
  if (message.size() >= 2 * quotes.size() && message.starts_with(quotes) &&
      message.ends_with(quotes)) {
    message = message.substr(quotes.size(), message.size() - 2 * quotes.size());
    if (message.starts_with('\n')) message.remove_prefix(1);
  }
  while (message.ends_with('\n')) message.remove_suffix(1);
  return std::string(message);
}

bool is_command(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \n"));
  return word.size() > 1 && word.starts_with('/') &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == std::string_view::npos;
}

void answer(Conversation& conversation, Sequence& sequence, const std::string& message) {
  const TypeAheadGuard type_ahead;
  try {
    const Conversation::Prompt prompt = conversation.prompt_for(message);
    const int64_t context = sequence.engine().context();
    if (std::ssize(prompt.tokens) >= context && !sequence.engine().slides_context()) {
      fail(Fault::argument,
           "with that message the conversation has {} tokens, and the context holds {}; shorten "
           "it, or start again with /clear",
           prompt.tokens.size(), context);
    }
    note(speed_line(conversation.reply(sequence, prompt, true)));
  } catch (const Error& error) {
    if (error.fault() != Fault::argument) throw;
    print_error(error.what());
  }
  print_status("\n");
}

}  // namespace

void chat(Conversation& conversation, Sequence& sequence) {
  LineEditor editor;
  const InterruptGuard never_ends_the_chat(InterruptGuard::During::input);
  note(conversation.has_template()
           ? "Send a message; /help lists the commands."
           : "There is no chat template, so each message is continued as it is; /help has more.");
  while (const std::optional<std::string> typed = read_message(editor)) {
    if (typed->find_first_not_of(" \t\n") == std::string::npos) continue;
    const std::string line = typed->substr(0, typed->find_last_not_of(" \t\n") + 1);
    if (line == "/bye" || line == "/exit" || line == "/quit") return;
    editor.remember(*typed);
    if (line == "/clear") {
      conversation.clear();
      note("The conversation is forgotten.");
    } else if (line == "/help" || line == "/?") {
      print_status(help);
    } else if (is_command(line)) {
      note(formatted(R"(There is no command {}; /help lists them, and """ sends it as text.)",
                     line));
    } else {
      answer(conversation, sequence, unquoted(*typed));
    }
  }
}

}  // namespace sprat::cli
