#include "cli/lab_command.h"

#include <unistd.h>

#include <cerrno>

#include "sprat/base/error.h"
#include "sprat/base/shared_library.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cli {

Usage LabCommand::usage() {
  return {
      .name = "lab",
      .summary = "Run experiments that show an idea working, in a browser or here",
      .options = {{.names = "ACTION",
                   .target = &action_,
                   .help = "Without one, it serves the page",
                   .choices = {"list", "run", "data"}},
                  {"NAME", &name_, "An experiment, quick or all; a topic; or a data set"},
                  {"--seed", &seed_, "For all random numbers (default: 42)", "N", 0, UINT32_MAX},
                  {"--steps", &steps_, "How long to train", "N", 1},
                  {"--device", &device_, "As 'sprat devices' lists it (default: auto)", "NAME"},
                  {"--data", &data_, "A data set; for all or the page, a folder of them", "DIR"},
                  {.names = "--format",
                   .target = &format_,
                   .help = "Text, or an event on each line",
                   .choices = {"human", "ndjson"}},
                  {"--json", &json_, "List the experiments as JSON"},
                  {"--port", &port_, "For the page; 0 takes any (default: 8091)", "N", 0, 65535},
                  {"--threads", &threads_, "Threads (default: the cores)", "N", 1, max_threads}},
      .examples = {"sprat lab", "sprat lab list", "sprat lab run xor-training --seed 7",
                   "sprat lab run xor-training --help", "sprat lab data mnist"}};
}

void become_lab(char** arguments) {
  const std::string program = beside_libsprat("sprat-lab");
  execv(program.c_str(), arguments);
  if (errno != ENOENT) fail_system("start", program);
  fail(Fault::file, "the lab is not built; 'make build' adds it as {}", program);
}

}  // namespace sprat::cli
