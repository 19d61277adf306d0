// tiles.h on sm_90a, where four warps multiply together and in the background.
#pragma once

#include "sprat/backends/gpu/prelude/tile_types.h"

#define SPRAT_RUN(i)                                                                  \
  "+f"(sums.values[i][0][0]), "+f"(sums.values[i][0][1]), "+f"(sums.values[i][1][0]), \
      "+f"(sums.values[i][1][1])
#define SPRAT_SUMS                                                                    \
  SPRAT_RUN(0), SPRAT_RUN(1), SPRAT_RUN(2), SPRAT_RUN(3), SPRAT_RUN(4), SPRAT_RUN(5), \
      SPRAT_RUN(6), SPRAT_RUN(7)
#define SPRAT_WGMMA(type)                                                                        \
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type                       \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16,"    \
               " %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"    \
               " {%32, %33, %34, %35}, %36, 1, 1, 1, %37;"                                       \
               : SPRAT_SUMS                                                                      \
               : "r"(a.pairs[0][0]), "r"(a.pairs[0][1]), "r"(a.pairs[1][0]), "r"(a.pairs[1][1]), \
                 "l"(descriptor), "n"(transposed))

namespace sprat::gpu {

template <class T, Depth Way>
SPRAT_DEVICE void multiply(Sums& sums, const Fragment& a, const Tile& tile, int step) {
  constexpr int transposed = Way == Depth::down_columns ? 1 : 0;
  constexpr int step_chunks = transposed ? fragment_size * tile_chunks : 2;
  // Counted in chunks: where it starts, and how far apart its runs of 8 rows are, in the two fields
  // for that. The top bits name Tile's order of chunks.
  constexpr uint64_t layout = uint64_t{1} << 62 | uint64_t{64} << 32 | uint64_t{64} << 16;
  const uint64_t descriptor =
      layout | ((shared_address(&tile) & 0x3FFFF) / 16 + step * step_chunks);
  if constexpr (is_half<T>) {
    SPRAT_WGMMA("f16");
  } else {
    SPRAT_WGMMA("bf16");
  }
}

SPRAT_DEVICE void publish_tiles() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
SPRAT_DEVICE void begin_multiplies() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

SPRAT_DEVICE void commit_multiplies() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Pending>
SPRAT_DEVICE void await_multiplies() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

SPRAT_DEVICE void settle(Sums& sums) { asm volatile("" : SPRAT_SUMS : : "memory"); }

SPRAT_DEVICE void settle(Fragment& a) {
  asm volatile(""
               : "+r"(a.pairs[0][0]), "+r"(a.pairs[0][1]), "+r"(a.pairs[1][0]),
                 "+r"(a.pairs[1][1]));
}

}  // namespace sprat::gpu

#undef SPRAT_WGMMA
#undef SPRAT_SUMS
#undef SPRAT_RUN
