#include "cli/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <filesystem>

#include "cli/interrupt.h"
#include "sprat/base/shared_library.h"
#include "sprat/base/strings.h"

namespace sprat::cli {
namespace {

constexpr int history_entries = 1000;

// Empty if there is nowhere to keep it. Only its owner may enter the folder.
std::string history_path() {
  namespace fs = std::filesystem;
  const auto home = environment("HOME");
  const auto state = environment("XDG_STATE_HOME");
  if (!state && !home) return "";
  const fs::path folder = fs::path(state ? *state : *home + "/.local/state") / "sprat";
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  return error ? "" : folder / "history";
}

// libedit asks for the prompt through a function with no argument of ours.
std::string current_prompt;
char* give_prompt(EditLine*) { return current_prompt.data(); }

}  // namespace

struct LineEditor::State {
  SharedLibrary library{
      {"libedit.so.2", "libedit.so.0", "libedit.3.dylib"},
      "a chat needs libedit; install it (apt-get install libedit2), or give a prompt"};

  decltype(&el_init) start = library.function<decltype(el_init)>("el_init");
  decltype(&el_end) end = library.function<decltype(el_end)>("el_end");
  decltype(&el_set) set = library.function<decltype(el_set)>("el_set");
  decltype(&el_source) source = library.function<decltype(el_source)>("el_source");
  decltype(&el_gets) get_line = library.function<decltype(el_gets)>("el_gets");
  decltype(&el_resize) resize = library.function<decltype(el_resize)>("el_resize");
  decltype(&history_init) start_history = library.function<decltype(history_init)>("history_init");
  decltype(&history_end) end_history = library.function<decltype(history_end)>("history_end");
  decltype(&history) edit_history = library.function<decltype(history)>("history");

  EditLine* editor = nullptr;
  History* entries = nullptr;
  HistEvent event = {};
  std::string path = history_path();
};

LineEditor::LineEditor() : state_(std::make_unique<State>()) {
  // In the "C" locale, which is what containers have, libedit would drop all but ASCII.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  State& state = *state_;
  state.entries = state.start_history();
  state.edit_history(state.entries, &state.event, H_SETSIZE, history_entries);
  state.edit_history(state.entries, &state.event, H_SETUNIQUE, 1);
  state.edit_history(state.entries, &state.event, H_LOAD, state.path.c_str());

  // libedit edits only if it draws on a terminal, and standard output may be a pipe to `tee`.
  state.editor = state.start("sprat", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
  state.set(state.editor, EL_EDITOR, "emacs");
  state.set(state.editor, EL_SIGNAL, 1);
  state.set(state.editor, EL_PROMPT, give_prompt);
  state.set(state.editor, EL_HIST, state.edit_history, state.entries);
  constexpr const char* bindings[][2] = {
      {"^I", "ed-insert"},           {"^R", "em-inc-search-prev"},
      {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
      {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
      {"\\e[1;5C", "em-next-word"},  {"\\e[1;5D", "ed-prev-word"}};
  for (const auto& [key, action] : bindings) state.set(state.editor, EL_BIND, key, action, nullptr);
  state.source(state.editor, nullptr);  // the user's ~/.editrc
}

LineEditor::~LineEditor() {
  state_->end(state_->editor);
  state_->end_history(state_->entries);
}

LineEditor::Input LineEditor::read(const std::string& prompt) {
  current_prompt = prompt;
  state_->resize(state_->editor);
  const InterruptGuard interrupt(InterruptGuard::During::input);
  int length = 0;
  const char* line = state_->get_line(state_->editor, &length);
  if (interrupt.raised()) return {Ending::interrupt};
  if (line == nullptr) return {Ending::end_of_input};
  std::string text = line;
  if (text.ends_with('\n')) text.pop_back();
  return {Ending::line, text};
}

bool LineEditor::more_is_waiting() {
  constexpr int milliseconds = 10;
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, milliseconds) > 0 && input.revents == POLLIN;
}

void LineEditor::remember(const std::string& entry) {
  state_->edit_history(state_->entries, &state_->event, H_ENTER, entry.c_str());
  state_->edit_history(state_->entries, &state_->event, H_SAVE, state_->path.c_str());
}

TypeAheadGuard::TypeAheadGuard() {
  tcgetattr(STDIN_FILENO, &before_);
  termios mode = before_;
  mode.c_lflag &= ~(ICANON | ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

TypeAheadGuard::~TypeAheadGuard() { tcsetattr(STDIN_FILENO, TCSANOW, &before_); }

}  // namespace sprat::cli
