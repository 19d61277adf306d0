#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sprat/models/placement.h"

namespace sprat {

class Adapter;
class StoredWeights;

/// The folders of PEFT adapters, among which a Sequence chooses by number. The first is what it
/// gets unless it chooses. One that is absent stands for the model as it is.
using AdapterFolders = std::vector<std::optional<std::string>>;

/// Where a model's weights live, and what joins them. Only placement and adapters change a result.
struct LoadOptions {
  /// Chooses it once a dry run has counted them, before any is read. By default, all on the CPU.
  std::function<Placement(const StoredWeights& dry_run)> place = [](const StoredWeights&) {
    return Placement();
  };
  /// Maps them from a cache file. That also happens, with a notice, if they do not fit in memory.
  bool mapped = false;
  /// Keeps the system from moving them out of memory.
  bool locked = false;
  /// The most of the CPU's memory that they may take. By default, nine tenths of what is free.
  std::optional<int64_t> spare_bytes;
  /// Called as a cache file is written.
  std::function<void(uint64_t done, uint64_t total)> progress = [](uint64_t, uint64_t) {};
  /// Called with a line that the user should see.
  std::function<void(const std::string& line)> notice = [](const std::string&) {};
  AdapterFolders adapters;
  /// If set, makes one more adapter, which comes after those.
  std::function<Adapter(const StoredWeights& dry_run)> new_adapter;
};

}  // namespace sprat
