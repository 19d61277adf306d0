// What Linux says of the machine, mostly in the kernel's files.
#include <link.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "sprat/base/digest.h"
#include "sprat/base/machine.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/sizes.h"
#include "sprat/base/strings.h"

namespace sprat {
namespace {

// What follows the first `label` in a file of the kernel's. Empty if either is absent.
std::string text_after(const std::string& path, std::string_view label) {
  if (access(path.c_str(), R_OK) != 0) return "";
  const std::string text = read_file(path);
  const size_t at = text.find(label);
  return at == std::string::npos ? "" : text.substr(at + label.size());
}

// Nothing for "max" and -1, which is how control groups say "no limit".
std::optional<int64_t> number_after(const std::string& path, std::string_view label = "") {
  const std::string text = text_after(path, label);
  char* end = nullptr;
  const int64_t value = std::strtoll(text.c_str(), &end, 10);
  return end == text.c_str() || value < 0 ? std::nullopt : std::optional(value);
}

// The folders of this process's control group (version 2) and of all its parents.
std::vector<std::string> control_groups() {
  std::string group = text_after("/proc/self/cgroup", "0::");
  group = group.substr(0, group.find('\n')) + "/";
  std::vector<std::string> folders;
  for (size_t at = 0; (at = group.find('/', at)) != std::string::npos; ++at) {
    folders.push_back("/sys/fs/cgroup" + group.substr(0, at + 1));
  }
  return folders;
}

int64_t physical_cores() {
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    std::set<int64_t> first_siblings;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &allowed)) continue;
      const auto path = formatted("/sys/devices/system/cpu/cpu{}/topology/core_cpus_list", cpu);
      first_siblings.insert(number_after(path).value_or(cpu));
    }
    return std::ssize(first_siblings);
  }
  return std::thread::hardware_concurrency();
}

// For dl_iterate_phdr: if the object is this library, puts the linker's digest of it in `id`.
int find_build_id(dl_phdr_info* object, size_t /*size*/, void* id) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto here = reinterpret_cast<uintptr_t>(&find_build_id) - object->dlpi_addr;
  const auto holds = [&](const auto& segment) { return here - segment.p_vaddr < segment.p_memsz; };
  if (std::ranges::none_of(segments, holds)) return 0;
  for (const auto& segment : segments) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* notes = reinterpret_cast<const uint8_t*>(object->dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; segment.p_type == PT_NOTE && at < segment.p_memsz;) {
      ElfW(Nhdr) note = {};
      std::memcpy(&note, notes + at, sizeof note);
      at += sizeof note + round_up(note.n_namesz, 4);
      for (size_t i = 0; note.n_type == NT_GNU_BUILD_ID && i < note.n_descsz; ++i) {
        *static_cast<std::string*>(id) += formatted("{:02x}", notes[at + i]);
      }
      at += round_up(note.n_descsz, 4);
    }
  }
  return 1;
}

}  // namespace

int usable_cores() {
  int64_t cores = physical_cores();
  const auto limit = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period > 0) cores = std::min(cores, *quota / *period);
  };
  for (const std::string& group : control_groups()) {
    limit(number_after(group + "cpu.max"), number_after(group + "cpu.max", " "));
  }
  limit(number_after("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
        number_after("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

std::string allowed_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return "all";
  return digest(std::as_bytes(std::span(&allowed, 1)));
}

int64_t available_memory() {
  const auto kibibytes = number_after("/proc/meminfo", "MemAvailable:");
  int64_t bytes = kibibytes ? *kibibytes << 10 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // A group's cached files are given up on demand, so only anonymous or locked memory counts.
  const auto limit = [&](std::optional<int64_t> most, std::optional<int64_t> used) {
    if (most) bytes = std::min(bytes, *most - used.value_or(0));
  };
  for (const std::string& group : control_groups()) {
    const std::string usage = group + "memory.stat";
    limit(number_after(group + "memory.max"),
          std::max(number_after(usage, "anon "), number_after(usage, "unevictable ")));
  }
  limit(number_after("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
        number_after("/sys/fs/cgroup/memory/memory.stat", "total_rss "));
  for (const auto& [kind, used] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    if (rlimit most = {}; getrlimit(kind, &most) == 0 && most.rlim_cur != RLIM_INFINITY) {
      limit(most.rlim_cur, number_after("/proc/self/status", used).value_or(0) << 10);
    }
  }
  return std::max<int64_t>(bytes, 0);
}

int64_t peak_memory_bytes() {
  // getrusage() would count the parent too, up to the exec.
  return number_after("/proc/self/status", "VmHWM:").value_or(0) << 10;
}

bool has_arm_dot_product() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

std::string processor_name() {
  const std::string description = text_after("/proc/cpuinfo", "processor");
  std::vector<std::string> parts;
  // A virtual machine's name may be only a brand, so x86's numbers follow. Arm has only numbers.
  for (const char* label :
       {"\nmodel name", "\ncpu family", "\nmodel\t", "\nCPU implementer", "\nCPU part"}) {
    const size_t at = description.find(": ", description.find(label));
    if (at == std::string::npos) continue;
    parts.push_back(description.substr(at + 2, description.find('\n', at) - at - 2));
  }
  return join(parts, " ");
}

std::string build_id() {
  std::string id;
  dl_iterate_phdr(find_build_id, &id);
  return id;
}

}  // namespace sprat
