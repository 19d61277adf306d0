#include "lab/web/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/system.h"

namespace sprat::lab {
namespace {

// Returns an error number, as posix_spawn does.
int spawn(pid_t& id, std::vector<std::string>& words, int output) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  // It must not hold the server's sockets open.
  const int error = spawn_with_standard_streams(id, arguments.data(), actions, attributes);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Child::Child(std::vector<std::string> words) {
  int ends[2];
  if (pipe(ends) != 0) fail_system("open a pipe to", words[0]);
  output_.reset(fdopen(ends[0], "r"));
  const int error = output_ ? spawn(id_, words, ends[1]) : errno;
  if (!output_) close(ends[0]);
  close(ends[1]);
  errno = error;
  if (error != 0) fail_system("start", words[0]);
}

Child::~Child() {
  kill();
  if (id_ != 0) wait();
}

std::optional<std::string> Child::read_line() {
  std::string line;
  for (int byte = 0; (byte = getc_unlocked(output_.get())) != '\n';) {
    if (byte != EOF) {
      line += static_cast<char>(byte);
    } else if (std::ferror(output_.get()) != 0 && errno == EINTR) {
      std::clearerr(output_.get());
    } else {
      return std::nullopt;
    }
  }
  return line;
}

int Child::wait() {
  siginfo_t end = {};
  while (waitid(P_PID, id_, &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
  const std::lock_guard lock(mutex_);
  waitpid(std::exchange(id_, 0), nullptr, 0);
  return end.si_code == CLD_EXITED ? end.si_status : -end.si_status;
}

void Child::kill() {
  const std::lock_guard lock(mutex_);
  if (id_ != 0) killpg(id_, SIGKILL);
}

}  // namespace sprat::lab
