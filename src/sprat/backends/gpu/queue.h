// All that a kernel's launcher knows of a device. Every GPU compiler reads this, so it stays plain.
#pragma once

#include <cstdint>

namespace sprat::gpu {

struct Card {
  int index = 0;
  int multiprocessors = 1;
  /// The most that one block may have.
  int shared_bytes = 0;
  /// Otherwise a tile product is made of shuffles, and is slow.
  bool has_matrix_units = false;
  /// Whether many rows meet a weight sooner in tiles than by dots, even without those.
  bool prefers_tiles = false;
  /// Whether a kernel may start before the one ahead of it has ended.
  bool overlaps_kernels = false;
  /// Some of Intel's cards cannot run a kernel that names the type.
  bool has_f64 = true;
  /// As Device::is_software().
  bool is_software = false;
};

/// What a kernel found out of range. The host throws it when it next waits.
enum class Finding : int32_t {
  none,
  row,
  slot,
  sequence,
  position,
  page,
  expert,
  start,
  length,
  head,
  column,
  target
};

struct Queue {
  /// The driver's own handle, for running or for recording.
  void* stream;
  const Card* card;
  /// Memory that both a kernel and the host can reach.
  Finding* finding;
  int64_t* launches;
};

/// Throws. For launchers, which are compiled without the library's headers.
[[noreturn]] void fail_launch(const char* reason);

}  // namespace sprat::gpu
