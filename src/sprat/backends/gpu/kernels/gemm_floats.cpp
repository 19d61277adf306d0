#include "sprat/backends/gpu/kernels/float_tiles.h"
#include "sprat/backends/gpu/kernels/gemm_blocks.h"

namespace sprat::gpu {
namespace {

// A block has `Side` by `Side` squares.
template <int Side>
struct FloatGemmKernel : KernelDefaults {
  static constexpr int threads = square_threads;
  static constexpr int resident_blocks = 2;
  using Grid = GemmGrid<Side * square_size, Side * square_size>;
  union Shared {
    Slab slabs[2 * Side];
    FinishedProducts<square_size> finished;
  };

  SPRAT_DEVICE static void run(const GemmCall& call, Shared& shared) {
    const Corner corner = Grid::corner(call);
    const auto factor = [&](const Matrices& of, int lines) -> Factor {
      return {of.data,       of.type,          matrix_offset(of, call.batch, corner.matrix),
              of.row_stride, of.column_stride, lines,
              call.depth};
    };
    Patch sums[Side * Side] = {};
    add_product<Side>(sums, factor(call.a, call.rows).from_line(corner.row),
                      factor(call.b, call.columns).from_line(corner.column), shared.slabs);
    SPRAT_UNROLL
    for (int square = 0; square < Side * Side; ++square) {
      barrier();
      SPRAT_UNROLL
      for (int i = 0; i < patch_size * patch_size; ++i) {
        shared.finished.values[patch_row() + i / patch_size][patch_column() + i % patch_size] =
            sums[square].values[i / patch_size][i % patch_size];
      }
      barrier();
      shared.finished.template write<threads>(
          call, {corner.matrix, corner.row + square / Side * square_size,
                 corner.column + square % Side * square_size});
    }
  }
};

}  // namespace

void gemm_in_floats(const Queue& queue, const GemmCall& call) {
  using Large = FloatGemmKernel<2>;
  using Small = FloatGemmKernel<1>;
  const int64_t blocks = Large::Grid::blocks(call);
  if (lesser(call.rows, call.columns) > square_size && blocks >= queue.card->multiprocessors) {
    launch<Large>(queue, blocks, call);
  } else {
    launch<Small>(queue, Small::Grid::blocks(call), call);
  }
}

}  // namespace sprat::gpu
