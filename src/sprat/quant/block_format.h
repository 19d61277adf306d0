// Makes a Format from the description of one block.
#pragma once

#include <cstring>

#include "sprat/quant/format.h"

namespace sprat {

/// `Block` is laid out as in the file, and provides:
///   static constexpr int values;  static constexpr Scheme scheme;
///   void unpack(Group* groups) const;  static Block quantise(const float* values);
template <class Block>
constexpr Format block_format(std::string_view name, uint32_t gguf_type) {
  constexpr int groups_per_block = Block::values / group_size;
  constexpr auto unpack = [](const std::byte* blocks, int64_t count, Group* groups) {
    for (int64_t i = 0; i < count / Block::values; ++i) {
      Block block;
      std::memcpy(&block, blocks + i * sizeof block, sizeof block);
      block.unpack(groups + i * groups_per_block);
    }
  };
  constexpr auto decode = [](const std::byte* blocks, int64_t count, float* values) {
    for (int64_t done = 0; done < count; blocks += sizeof(Block)) {
      Group groups[groups_per_block];
      decltype(unpack){}(blocks, Block::values, groups);
      for (const Group& group : groups) {
        dequantise(group, Block::scheme, values + done);
        done += group_size;
      }
    }
  };
  constexpr auto encode = [](const float* values, int64_t count, std::byte* blocks) {
    for (int64_t i = 0; i < count / Block::values; ++i) {
      const Block block = Block::quantise(values + i * Block::values);
      std::memcpy(blocks + i * sizeof block, &block, sizeof block);
    }
  };
  return {name, gguf_type, Block::values, sizeof(Block), decode, encode, unpack, Block::scheme};
}

}  // namespace sprat
