#pragma once

#include "sprat/train/ranks/ranks.h"

namespace sprat::train {

/// What a rank has of a machine on which others may run too.
struct MachineShare {
  /// How many lower ranks are on the machine.
  int64_t local_rank = 0;
  /// Its part of the cores that it may use, and at least 1.
  int cores = 1;
};

/// Every rank must call it.
MachineShare share_of_machine(const Ranks& ranks);

}  // namespace sprat::train
