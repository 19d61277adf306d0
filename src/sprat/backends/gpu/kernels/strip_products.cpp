#include "sprat/backends/gpu/kernels/strip_products.h"

#include "sprat/backends/gpu/kernels/float_tiles.h"

namespace sprat::gpu {
namespace {

// Blocks for each matrix that the strip meets. How many tokens that has is not known at the launch,
// so a block may take several squares of them, or none.
struct StripGrid {
  int first_matrix;
  int matrices;
  int down;
  int across;

  constexpr explicit StripGrid(const StripProductCall& call)
      : first_matrix(call.first_row / call.rows),
        matrices((call.first_row + call.strip_rows - 1) / call.rows - first_matrix + 1),
        down(static_cast<int>(blocks_for(call.tokens, int64_t{square_size} * call.matrices))),
        across(static_cast<int>(blocks_for(
            call.backward ? call.columns : lesser(call.rows, call.strip_rows), square_size))) {}
};

struct StripProductKernel : KernelDefaults {
  static constexpr int threads = square_threads;
  struct Shared {
    Slab slabs[2];
  };

  // The rows of one matrix that lie in the strip, as numbered in the stack.
  struct Overlap {
    int first;
    int count;
  };

  SPRAT_DEVICE static void multiply_square(const StripProductCall& call, const Overlap& overlap,
                                           int token, int tokens, int column, Shared& shared) {
    const int in_matrix = overlap.first % call.rows;
    const Factor weight = {.data = call.strip,
                           .type = Element::f32,
                           .offset = int64_t{overlap.first - call.first_row} * call.columns,
                           .line_stride = call.columns,
                           .depth_stride = 1,
                           .lines = overlap.count,
                           .depth = call.columns};
    const Factor b = (call.backward ? weight.transposed() : weight).from_line(column);
    const int x_width = call.backward ? call.rows : call.columns;
    const Factor a = {.data = call.x,
                      .type = Element::f32,
                      .offset = int64_t{token} * x_width + (call.backward ? in_matrix : 0),
                      .line_stride = x_width,
                      .depth_stride = 1,
                      .lines = tokens,
                      .depth = b.depth};
    Patch sums = {};
    add_product<1>(&sums, a, b, shared.slabs);

    const int64_t width = call.backward ? call.columns : call.rows;
    float* corner = call.result + token * width + (call.backward ? 0 : in_matrix) + column;
    SPRAT_UNROLL
    for (int i = 0; i < patch_size * patch_size; ++i) {
      const int y = patch_row() + i / patch_size;
      const int x = patch_column() + i % patch_size;
      if (y >= a.lines || x >= b.lines) continue;
      float sum = sums.values[i / patch_size][i % patch_size];
      if (call.backward && in_matrix > 0) sum += corner[y * width + x];
      if (call.bias != nullptr) sum += call.bias[overlap.first + column + x];
      corner[y * width + x] = sum;
    }
  }

  SPRAT_DEVICE static void run(const StripProductCall& call, Shared& shared) {
    const StripGrid grid(call);
    const int matrix = grid.first_matrix + block_index() / (grid.down * grid.across);
    const int start = call.starts != nullptr ? call.starts[matrix] : 0;
    const int end = call.starts != nullptr ? call.starts[matrix + 1] : call.tokens;
    if (start < 0 || start > end || end > call.tokens || (matrix == 0 && start != 0) ||
        (matrix == call.matrices - 1 && end != call.tokens)) {
      *call.finding = Finding::start;
      return;
    }
    const int first = greater(matrix * call.rows, call.first_row);
    const Overlap overlap = {
        first, lesser((matrix + 1) * call.rows, call.first_row + call.strip_rows) - first};
    const int column = block_index() % grid.across * square_size;
    SPRAT_KEEP_LOOP
    for (int token = start + block_index() / grid.across % grid.down * square_size; token < end;
         token += grid.down * square_size) {
      multiply_square(call, overlap, token, end - token, column, shared);
    }
  }
};

}  // namespace

void multiply_by_strip(const Queue& queue, const StripProductCall& call) {
  const StripGrid grid(call);
  launch<StripProductKernel>(queue, int64_t{grid.matrices} * grid.down * grid.across, call);
}

}  // namespace sprat::gpu
