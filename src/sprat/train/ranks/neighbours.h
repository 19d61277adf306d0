#pragma once

#include "sprat/train/ranks/ranks.h"

namespace sprat::train {

/// What a rank has of a machine on which others may run too.
struct MachineShare {
  /// How many lower ranks are on the machine.
  int64_t local_rank = 0;
  /// Its part of the cores that it may use, and at least 1.
  int cores = 1;
  /// How many ranks are on the machine, with this one. They divide its memory.
  int64_t ranks = 1;
};

/// Every rank must call it.
MachineShare share_of_machine(const Ranks& ranks);

/// How many ranks of this machine give a device of the same name. Every rank must call it.
int64_t ranks_on_device(const Ranks& ranks, const Device& device);

}  // namespace sprat::train
