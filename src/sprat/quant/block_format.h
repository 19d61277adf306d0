// Makes a Format from the description of one block of a file.
#pragma once

#include <cstring>

#include "sprat/quant/format.h"

namespace sprat {

/// `Block` is laid out as in the file, and provides:
///
///     static constexpr int values;
///     static constexpr Scheme scheme;
///     void unpack(Unpacked out) const;
///
/// It may also provide Format's `levels` and `unit`, and `static Block quantise(const float*)`.
template <class Block>
struct BlockCodec {
  static void unpack(const std::byte* blocks, int64_t count, const Unpacked& out) {
    const Unpacked arrays = out;  // a copy, which the writes through it cannot alias
    for (int64_t i = 0; i < count / Block::values; ++i) {
      Block block;
      std::memcpy(&block, blocks + i * sizeof block, sizeof block);
      block.unpack(arrays.from(i * Block::values, Block::scheme));
    }
  }

  static void decode(const std::byte* blocks, int64_t count, float* values) {
    UnpackedBuffer buffer(count);
    unpack(blocks, count, buffer.arrays());
    dequantise(format("", 0), buffer.arrays(), count, values);
  }

  static void encode(const float* values, int64_t count, std::byte* blocks) {
    for (int64_t i = 0; i < count / Block::values; ++i) {
      const Block block = Block::quantise(values + i * Block::values);
      std::memcpy(blocks + i * sizeof block, &block, sizeof block);
    }
  }

  static constexpr Format format(std::string_view name, uint32_t gguf_type) {
    Format result = {name, gguf_type, Block::values, sizeof(Block), decode};
    result.unpack = unpack;
    result.scheme = Block::scheme;
    if constexpr (requires { &Block::quantise; }) result.encode = encode;
    if constexpr (Block::scheme.has_table) result.levels = Block::levels;
    if constexpr (requires { Block::unit; }) result.unit = Block::unit;
    return result;
  }
};

template <class Block>
constexpr Format block_format(std::string_view name, uint32_t gguf_type) {
  return BlockCodec<Block>::format(name, gguf_type);
}

}  // namespace sprat
