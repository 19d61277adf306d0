// What this process may use of the machine, within its affinity and its container's quotas.
#pragma once

#include <cstdint>

namespace sprat {

/// Physical cores. A second thread on a core only competes for its arithmetic units.
int usable_cores();

/// Bytes that can be allocated without swapping.
int64_t available_memory();

}  // namespace sprat
