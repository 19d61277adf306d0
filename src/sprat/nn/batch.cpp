#include "sprat/nn/batch.h"

#include "sprat/ops/state_layout.h"

namespace sprat {

Batch Batch::of_whole(std::span<const std::span<const Token>> sequences, int64_t context) {
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> reads;
  std::vector<int32_t> starts = {0};
  for (const std::span<const Token> sequence : sequences) {
    for (int32_t position = 0; const Token token : sequence) {
      tokens.push_back(token);
      reads.push_back(position == 0 ? fresh_state : running_state);
      positions.push_back(position++);
    }
    starts.push_back(static_cast<int32_t>(tokens.size()));
  }
  return {.tokens = Tensor::of(tokens),
          .positions = Tensor::of(positions),
          .groups = {{Tensor::of(reads), Tensor::of(std::vector<int32_t>(tokens.size(), no_slot))}},
          .starts = Tensor::of(starts),
          .context = context};
}

Batch Batch::on(Device& device) const {
  Batch moved = *this;
  for (Tensor* tensor : {&moved.tokens, &moved.positions, &moved.sequences, &moved.wanted,
                         &moved.adapters, &moved.starts}) {
    *tensor = tensor->on(device);
  }
  for (GroupAccess& group : moved.groups) group = {group.reads.on(device), group.writes.on(device)};
  return moved;
}

}  // namespace sprat
