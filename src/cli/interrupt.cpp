#include "cli/interrupt.h"

namespace sprat::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

InterruptGuard::InterruptGuard(During during) {
  interrupted = 0;
  sigaction(SIGINT, nullptr, &previous_);
  if (previous_.sa_handler == SIG_IGN) return;  // as it is for a script's background jobs
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = 1; };
  if (during == During::work) {
    action.sa_flags = SA_RESTART | (previous_.sa_handler == SIG_DFL ? SA_RESETHAND : 0);
  }
  sigaction(SIGINT, &action, nullptr);
}

InterruptGuard::~InterruptGuard() { sigaction(SIGINT, &previous_, nullptr); }

bool InterruptGuard::raised() const { return interrupted != 0; }

}  // namespace sprat::cli
