#include "sprat/base/affinity.h"

#include <sched.h>
#include <unistd.h>

#include "sprat/base/digest.h"

namespace sprat {

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

std::string allowed_processors() {
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return digest(std::as_bytes(std::span(&allowed, 1)));
  }
#endif
  return "all";
}

}  // namespace sprat
