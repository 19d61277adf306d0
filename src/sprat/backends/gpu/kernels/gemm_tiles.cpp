#include "sprat/backends/gpu/kernels/gemm_blocks.h"
#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/prelude/tiles.h"

namespace sprat::gpu {
namespace {

// As fragment_of(), for a tile whose columns are the fragment's rows.
SPRAT_DEVICE Fragment transposed_fragment_of(const Tile& tile, int first_column, int step) {
  Fragment fragment;
  SPRAT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int row = step * fragment_size + i / 2 * 8 + lane_column();
    const int column = first_column + lane_row() + i % 2 * 8;
    fragment.pairs[i / 2][i % 2] =
        tile.element(row, column) | uint32_t{tile.element(row + 1, column)} << 16;
  }
  return fragment;
}

// A thread's share in copying the tiles of one factor, which keep the order that it has in memory.
template <int Threads>
class TileCopier {
 public:
  SPRAT_DEVICE TileCopier(const GemmCall& call, const Matrices& factor, int matrix, int first_line,
                          int lines, bool runs_deep)
      : runs_deep_(runs_deep), stride_(runs_deep ? factor.row_stride : factor.column_stride) {
    const int line = first_line + (runs_deep ? row() : chunk() * octet_size);
    const int depth = runs_deep ? chunk() * octet_size : row();
    source_ = static_cast<const uint16_t*>(factor.data) + line * factor.row_stride +
              depth * factor.column_stride + matrix_offset(factor, call.batch, matrix);
    lines_left_ = lines - line;
    depth_left_ = call.depth - depth;
  }

  // Each call takes the next 64 of the depth.
  template <int Count>
  SPRAT_DEVICE void start_copies(Tile (&tiles)[Count]) {
    const int64_t between_tiles = runs_deep_ ? tile_size * stride_ : tile_size;
    SPRAT_UNROLL
    for (int tile = 0; tile < Count; ++tile) {
      SPRAT_UNROLL
      for (int down = 0; down < tile_size; down += Threads / tile_chunks) {
        const bool valid = tile * tile_size + (runs_deep_ ? down : 0) < lines_left_ &&
                           (runs_deep_ ? 0 : down) < depth_left_;
        start_copy(tiles[tile].at(row() + down, chunk()),
                   source_ + tile * between_tiles + down * stride_, valid);
      }
    }
    source_ += runs_deep_ ? tile_size : tile_size * stride_;
    depth_left_ -= tile_size;
  }

 private:
  SPRAT_DEVICE static int row() { return thread_index() / tile_chunks; }
  SPRAT_DEVICE static int chunk() { return thread_index() % tile_chunks; }

  bool runs_deep_;
  int64_t stride_;
  const uint16_t* source_;
  int lines_left_;
  int depth_left_;
};

// Each of two crews has 64 rows by `Across` tiles of columns. `Way` is that of b.
template <class T, Depth Way, int Across, int Stages>
struct TileGemmKernel : KernelDefaults {
  static constexpr int crews = 2;
  static constexpr int threads = crews * crew_warps * warp_lanes;
  static constexpr int resident_blocks = Across == 2 ? 2 : 1;
  // With a stage to spare, products run on through the barrier that opens the next.
  static constexpr int lag = Stages > 2 ? 1 : 0;
  static constexpr int ahead = Stages - 1 - lag;
  using Grid = GemmGrid<crews * tile_size, Across * tile_size>;

  struct Stage {
    Tile a[crews];
    Tile b[Across];
  };
  union Shared {
    Stage stages[Stages];
    FinishedProducts<crews * tile_size> finished;
  };

  // Through half the depth of a stage, from `first_step` on.
  SPRAT_DEVICE static void start_multiplies(Sums (&sums)[Across], const Stage& stage,
                                            int first_step, bool a_runs_deep) {
    constexpr int steps = tile_steps / 2;
    const Tile& a = stage.a[warp_index() / crew_warps];
    const int row = warp_index() % crew_warps * fragment_size;
    Fragment fragments[steps];
    if (a_runs_deep) {
      SPRAT_UNROLL
      for (int i = 0; i < steps; ++i) fragments[i] = fragment_of(a, row, first_step + i);
    } else {
      SPRAT_UNROLL
      for (int i = 0; i < steps; ++i) fragments[i] = transposed_fragment_of(a, row, first_step + i);
    }
    begin_multiplies();
    SPRAT_UNROLL
    for (int i = 0; i < steps * Across; ++i) {
      multiply<T, Way>(sums[i % Across], fragments[i / Across], stage.b[i % Across],
                       first_step + i / Across);
    }
    commit_multiplies();
  }

  SPRAT_DEVICE static void finish(const GemmCall& call, const Sums& sums, const Corner& corner,
                                  Shared& shared) {
    barrier();
    const int row = warp_index() * fragment_size + lane_row();
    SPRAT_UNROLL
    for (int i = 0; i < 4 * tile_chunks; ++i) {
      shared.finished.values[row + i / 2 % 2 * 8][i / 4 * 8 + lane_column() + i % 2] =
          sums.values[i / 4][i / 2 % 2][i % 2];
    }
    barrier();
    shared.finished.template write<threads>(call, corner);
  }

  SPRAT_DEVICE static void run(const GemmCall& call, Shared& shared) {
    const Corner corner = Grid::corner(call);
    const bool a_runs_deep = call.a.column_stride == 1;
    TileCopier<threads> a(call, call.a, corner.matrix, corner.row, call.rows, a_runs_deep);
    TileCopier<threads> b(call, call.b, corner.matrix, corner.column, call.columns,
                          Way == Depth::along_rows);
    const int steps = static_cast<int>(blocks_for(call.depth, tile_size));
    const auto fetch = [&](int step) {
      if (step < steps) {
        a.start_copies(shared.stages[step % Stages].a);
        b.start_copies(shared.stages[step % Stages].b);
      }
      commit_copies();
    };

    SPRAT_KEEP_LOOP
    for (int step = 0; step < ahead; ++step) fetch(step);
    Sums sums[Across] = {};
    SPRAT_UNROLL
    for (int i = 0; i < Across; ++i) settle(sums[i]);
    SPRAT_KEEP_LOOP
    for (int step = 0; step < steps; ++step) {
      await_copies<ahead - 1>();
      publish_tiles();
      barrier();
      const Stage& stage = shared.stages[step % Stages];
      start_multiplies(sums, stage, 0, a_runs_deep);
      fetch(step + ahead);
      await_multiplies<1>();
      start_multiplies(sums, stage, tile_steps / 2, a_runs_deep);
      await_multiplies<lag>();
    }
    await_multiplies<0>();
    SPRAT_UNROLL
    for (int i = 0; i < Across; ++i) settle(sums[i]);
    SPRAT_UNROLL
    for (int i = 0; i < Across; ++i) {
      finish(call, sums[i], {corner.matrix, corner.row, corner.column + i * tile_size}, shared);
    }
  }
};

template <class T, Depth Way>
void launch_gemm(const Queue& queue, const GemmCall& call) {
  using Wide = TileGemmKernel<T, Way, 4, 4>;
  using Narrow = TileGemmKernel<T, Way, 2, 2>;
  static_assert(sizeof(typename Narrow::Shared) == gemm_tiles_bytes);
  const int64_t blocks = Wide::Grid::blocks(call);
  const bool fits = static_cast<int>(sizeof(typename Wide::Shared)) <= queue.card->shared_bytes;
  if (fits && call.columns > 2 * tile_size && 4 * blocks >= 3 * queue.card->multiprocessors) {
    launch<Wide>(queue, blocks, call);
  } else {
    launch<Narrow>(queue, Narrow::Grid::blocks(call), call);
  }
}

// A thread writes one chunk.
struct PadRowsKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const PadRowsCall& call, Shared&) {
    const int64_t across = blocks_for(call.columns, octet_size);
    const int64_t row = thread_in_grid<threads>() / across;
    const int64_t first = thread_in_grid<threads>() % across * octet_size;
    if (row >= call.batch.count() * call.rows) return;
    const auto* source = static_cast<const uint16_t*>(call.from.data) +
                         matrix_offset(call.from, call.batch, static_cast<int>(row / call.rows)) +
                         row % call.rows * call.from.row_stride;
    Chunk chunk = {};
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      const uint32_t bits =
          first + i < call.columns ? source[(first + i) * call.from.column_stride] : 0;
      chunk.words[i / 2] |= bits << i % 2 * 16;
    }
    static_cast<Chunk*>(call.to)[thread_in_grid<threads>()] = chunk;
  }
};

}  // namespace

void gemm_in_tiles(const Queue& queue, const GemmCall& call) {
  const auto with_type = [&]<class T>(T) {
    if (call.b.column_stride == 1) return launch_gemm<T, Depth::along_rows>(queue, call);
    launch_gemm<T, Depth::down_columns>(queue, call);
  };
  if (call.a.type == Element::f16) return with_type(Half());
  with_type(BFloat());
}

void pad_rows(const Queue& queue, const PadRowsCall& call) {
  const int64_t chunks = call.batch.count() * call.rows * blocks_for(call.columns, octet_size);
  launch_threads<PadRowsKernel>(queue, chunks, call);
}

}  // namespace sprat::gpu
