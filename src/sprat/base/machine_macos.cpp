// What macOS says of the machine, through sysctl and Mach.
#include <dlfcn.h>
#include <mach-o/loader.h>
#include <mach/mach.h>
#include <sys/resource.h>
#include <sys/sysctl.h>

#include <algorithm>

#include "sprat/base/machine.h"
#include "sprat/base/strings.h"

namespace sprat {
namespace {

// Zero if the system has no such setting. A narrower one fills the low bytes.
int64_t system_number(const char* name) {
  int64_t value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

int usable_cores() {
  // Only the fastest kind, since every operator waits for its last task.
  const int64_t fastest = system_number("hw.perflevel0.physicalcpu");
  const int64_t cores = fastest > 0 ? fastest : system_number("hw.physicalcpu");
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

std::string allowed_processors() { return "all"; }

int64_t available_memory() {
  const int64_t installed = system_number("hw.memsize");
  vm_statistics64_data_t pages = {};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  const host_t host = mach_host_self();
  const kern_return_t status =
      host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count);
  mach_port_deallocate(mach_task_self(), host);
  if (status != KERN_SUCCESS) return installed;
  // Cached files and purgeable memory are given up on demand.
  const int64_t held = int64_t{pages.internal_page_count} - pages.purgeable_count +
                       pages.wire_count + pages.compressor_page_count;
  return std::max<int64_t>(installed - held * static_cast<int64_t>(vm_kernel_page_size), 0);
}

int64_t peak_memory_bytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;  // in bytes here
}

bool has_arm_dot_product() { return system_number("hw.optional.arm.FEAT_DotProd") != 0; }

std::string processor_name() {
  char name[256] = {};
  size_t size = sizeof name - 1;
  return sysctlbyname("machdep.cpu.brand_string", name, &size, nullptr, 0) == 0 ? name : "";
}

std::string build_id() {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&system_number), &library);
  const auto* header = static_cast<const mach_header_64*>(library.dli_fbase);
  const auto* next = reinterpret_cast<const std::byte*>(header + 1);
  std::string id;
  for (uint32_t i = 0; i < header->ncmds; ++i) {
    const auto* command = reinterpret_cast<const uuid_command*>(next);
    if (command->cmd == LC_UUID) {
      for (const uint8_t byte : command->uuid) id += formatted("{:02x}", byte);
    }
    next += command->cmdsize;
  }
  return id;
}

}  // namespace sprat
