#include "cli/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"

namespace sprat::cli {
namespace {

bool silent = false;

}  // namespace

bool is_terminal(Stream stream) { return isatty(static_cast<int>(stream)) != 0; }

int terminal_width(Stream stream) {
  winsize size = {};
  const bool known = ioctl(static_cast<int>(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : 80;
}

std::string styled(std::string_view text, Style style, Stream stream) {
  if (text.empty() || !is_terminal(stream) || environment("NO_COLOR") ||
      environment("TERM") == "dumb") {
    return std::string(text);
  }
  constexpr std::string_view codes[] = {"2", "1", "1;31"};
  return formatted("\x1B[{}m{}\x1B[0m", codes[static_cast<int>(style)], text);
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  for (const char letter : repair_utf8(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool c1_control = byte >= 0x80 && byte < 0xA0 && shown.ends_with('\xC2');
    if (c1_control) shown.pop_back();
    if (c1_control || ((byte < 0x20 || byte == 0x7F) && kept.find(letter) == kept.npos)) {
      shown += letter == '\n' ? "\\n" : formatted("\\x{:02X}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

void fall_silent() { silent = true; }

void print(std::string_view text) {
  if (silent || text.empty()) return;
  if (std::fwrite(text.data(), text.size(), 1, stdout) != 1 || std::fflush(stdout) != 0) {
    fail_system("write to", "standard output");
  }
}

void print_heading(std::string_view heading) {
  print(styled(heading, Style::bold, Stream::output) + "\n");
}

void print_status(std::string_view text) {
  if (!silent && !text.empty()) std::fwrite(text.data(), text.size(), 1, stderr);
}

void note(std::string_view line) {
  print_status(styled(printable(line), Style::dim, Stream::error) + "\n");
}

void print_error(std::string_view message) {
  print_status(styled("sprat:", Style::red, Stream::error) + " " + printable(message) + "\n");
}

bool input_may_have_text() {
  struct stat status = {};
  if (fstat(STDIN_FILENO, &status) != 0) return false;
  if (S_ISREG(status.st_mode)) return status.st_size > 0;
  pollfd pipe = {.fd = STDIN_FILENO, .events = POLLIN};
  return S_ISFIFO(status.st_mode) && poll(&pipe, 1, 0) >= 0 && pipe.revents != POLLHUP;
}

void reserve_standard_streams() {
  // Each is opened for the wrong direction, so that using it still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

std::string read_input() {
  std::string bytes;
  char buffer[1 << 14];
  while (const size_t count = std::fread(buffer, 1, sizeof buffer, stdin)) {
    bytes.append(buffer, count);
  }
  if (std::ferror(stdin) != 0) fail_system("read", "standard input");
  return bytes;
}

}  // namespace sprat::cli
