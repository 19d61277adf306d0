#include "sprat/backends/gpu/kernels/columns.h"

#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {
namespace {

constexpr int64_t octets_in(const ColumnRange& range) {
  return blocks_for(range.width, octet_size);
}

struct ColumnsKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const ColumnsCall& call, Shared&) {
    const int64_t across = octets_in(call.left) + octets_in(call.right);
    const int64_t row = thread_in_grid<threads>() / across;
    const int64_t octet = thread_in_grid<threads>() % across;
    if (row >= call.rows) return;
    const bool is_left = octet < octets_in(call.left);
    const ColumnRange range = is_left ? call.left : call.right;
    const int64_t at = (is_left ? octet : octet - octets_in(call.left)) * octet_size;
    float* target =
        call.result + row * (call.left.width + call.right.width) + (is_left ? 0 : call.left.width);
    const int64_t count = range.width - at;
    store_octet(target + at, load_octet(range.first + row * range.stride + at, count), count);
  }
};

struct GatherKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const GatherCall& call, Shared&) {
    const int64_t at = thread_in_grid<threads>();
    const int64_t row = at / call.width;
    if (row >= call.rows) return;
    int group = 0;
    for (int end = call.groups; end - group > 1;) {
      const int middle = (group + end) / 2;
      if (call.starts[middle] <= row) {
        group = middle;
      } else {
        end = middle;
      }
    }
    const int64_t column = call.order[group * call.width + at % call.width];
    if (in_range(column, call.width, Finding::column, call.finding)) {
      call.result[at] = call.x[row * call.width + column];
    }
  }
};

}  // namespace

void gather_columns(const Queue& queue, const GatherCall& call) {
  launch_threads<GatherKernel>(queue, call.rows * call.width, call);
}

void join_columns(const Queue& queue, const ColumnsCall& call) {
  const int64_t across = octets_in(call.left) + octets_in(call.right);
  launch_threads<ColumnsKernel>(queue, call.rows * across, call);
}

}  // namespace sprat::gpu
