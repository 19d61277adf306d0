#include "sprat/nn/batch.h"

namespace sprat {

Batch Batch::on(Device& device) const {
  Batch moved = *this;
  for (Tensor* tensor :
       {&moved.tokens, &moved.positions, &moved.sequences, &moved.wanted, &moved.adapters}) {
    *tensor = tensor->on(device);
  }
  for (GroupAccess& group : moved.groups) group = {group.reads.on(device), group.writes.on(device)};
  return moved;
}

}  // namespace sprat
