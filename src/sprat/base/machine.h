// What this process may use of the machine, within its affinity and its container's quotas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace sprat {

/// Physical cores. A second thread on a core only competes for its arithmetic units.
int usable_cores();

/// The same text in two processes of one machine if they may run on the same processors.
std::string allowed_processors();

/// Bytes that can be allocated without swapping.
int64_t available_memory();

/// The most that this program has had resident.
int64_t peak_memory_bytes();

/// Keeps weights in memory until they are unmapped. Throws if the system refuses.
void lock_in_memory(std::span<const std::byte> weights);

/// Nothing if the folder's file system does not say.
std::optional<uint64_t> free_disk_bytes(const std::string& folder);

/// Where sprat keeps what it can make again. Empty if the environment names no such folder.
std::string cache_folder();

/// Whether this is an Arm processor with the dot product of bytes.
bool has_arm_dot_product();

std::string host_name();

/// The make and model, as far as the system says.
std::string processor_name();

/// Differs between any two builds of the library whose code differs.
std::string build_id();

}  // namespace sprat
