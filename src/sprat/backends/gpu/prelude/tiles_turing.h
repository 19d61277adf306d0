// tiles.h on NVIDIA's cards from sm_75 on, where each warp multiplies alone.
#pragma once

#include "sprat/backends/gpu/prelude/tile_types.h"

#define SPRAT_MMA(shape, type, factors)                                                         \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, " factors \
      ", {%0, %1, %2, %3};"                                                                     \
      : "+f"(sums[0][0]), "+f"(sums[0][1]), "+f"(sums[1][0]), "+f"(sums[1][1])                  \
      : "r"(a.pairs[0][0]), "r"(a.pairs[0][1]), "r"(a.pairs[1][0]), "r"(a.pairs[1][1]),         \
        "r"(early), "r"(late))

namespace sprat::gpu {

// `early` and `late` are the two halves of the depth of eight columns.
template <class T>
SPRAT_DEVICE void multiply_run(float (&sums)[2][2], const Fragment& a, uint32_t early,
                               uint32_t late) {
#if __CUDA_ARCH__ >= 800
  if constexpr (is_half<T>) {
    SPRAT_MMA("m16n8k16", "f16", "{%4, %5, %6, %7}, {%8, %9}");
  } else {
    SPRAT_MMA("m16n8k16", "bf16", "{%4, %5, %6, %7}, {%8, %9}");
  }
#else
  if constexpr (is_half<T>) {
    SPRAT_MMA("m16n8k8", "f16", "{%4, %5}, {%8}");
    SPRAT_MMA("m16n8k8", "f16", "{%6, %7}, {%9}");
  } else {
    // No instruction takes bf16, so each lane gathers its factors.
    const auto dot = [](uint32_t x, uint32_t y) {
      return float_of_bits(x << 16) * float_of_bits(y << 16) +
             float_of_bits(x & 0xFFFF0000) * float_of_bits(y & 0xFFFF0000);
    };
    SPRAT_KEEP_LOOP
    for (int k = 0; k < 4; ++k) {
      SPRAT_UNROLL
      for (int i = 0; i < 8; ++i) {
        sums[i / 2 % 2][i % 2] +=
            dot(shuffle(a.pairs[i / 4][i / 2 % 2], lane_row() * 4 + k),
                shuffle(i < 4 ? early : late, (lane_column() + i % 2) * 4 + k));
      }
    }
  }
#endif
}

template <class T, Depth Way>
SPRAT_DEVICE void multiply(Sums& sums, const Fragment& a, const Tile& tile, int step) {
  // Each load takes four squares of 8 by 8, and a lane names one row of one of them.
  const int line = lane_index() % 8;
  const int depth = 2 * step + lane_index() / 8 % 2;
  SPRAT_UNROLL
  for (int run = 0; run < tile_chunks; run += 2) {
    const int own_run = run + lane_index() / 16;
    uint32_t b[4];
    if constexpr (Way == Depth::along_rows) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
                   : "r"(shared_address(&tile.at(8 * own_run + line, depth))));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
                   : "r"(shared_address(&tile.at(8 * depth + line, own_run))));
    }
    multiply_run<T>(sums.values[run], a, b[0], b[1]);
    multiply_run<T>(sums.values[run + 1], a, b[2], b[3]);
  }
}

}  // namespace sprat::gpu

#undef SPRAT_MMA
