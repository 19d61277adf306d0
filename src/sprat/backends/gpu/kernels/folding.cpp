#include "sprat/backends/gpu/kernels/folding.h"

#include "sprat/backends/gpu/kernels/any_floats.h"
#include "sprat/backends/gpu/kernels/grid.h"

namespace sprat::gpu {
namespace {

// A thread moves one octet of a tile's row.
struct FoldingWalk : FoldingCall {
  // Of each item.
  int64_t rows;
  Finding* finding;

  constexpr int64_t tile_octets() const { return blocks_for(tile_width, octet_size); }
  constexpr int64_t octets() const { return items * rows * slices * tile_octets(); }
};

template <bool Folds>
struct FoldingKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const FoldingWalk& walk, Shared&) {
    const int64_t octet = thread_in_grid<threads>();
    if (octet >= walk.octets()) return;
    const int64_t piece = octet / walk.tile_octets();
    const int64_t in_tile = octet % walk.tile_octets() * octet_size;
    const int64_t slice = piece % walk.slices;
    const int64_t row = piece / walk.slices;
    const int64_t item = row / walk.rows;
    const int64_t y = walk.lengths != nullptr ? walk.lengths[item] - int64_t{1} : row % walk.rows;
    if (!Folds && !in_range(y, walk.height, Finding::length, walk.finding)) return;

    const int64_t x = slice * walk.tile_width + in_tile;
    const int64_t folded =
        item * walk.item_stride + slice * walk.slice_stride + y * walk.tile_width + in_tile;
    const int64_t room = walk.tile_width - in_tile;
    const int64_t count = y < walk.height ? lesser(room, walk.width - x) : 0;
    const int64_t whole = (Folds ? item * walk.height + y : row) * walk.width + x;
    store_floats(walk.to, walk.to_type, Folds ? folded : whole,
                 load_floats(walk.from, walk.from_type, Folds ? whole : folded, count),
                 Folds ? room : count);
  }
};

}  // namespace

void fold(const Queue& queue, const FoldingCall& call) {
  const FoldingWalk walk = {call, call.folded_height, queue.finding};
  launch_threads<FoldingKernel<true>>(queue, walk.octets(), walk);
}

void unfold(const Queue& queue, const FoldingCall& call) {
  const FoldingWalk walk = {call, call.lengths != nullptr ? 1 : call.height, queue.finding};
  launch_threads<FoldingKernel<false>>(queue, walk.octets(), walk);
}

}  // namespace sprat::gpu
