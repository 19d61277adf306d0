#include "sprat/backends/gpu/kernels/copy.h"

#include "sprat/backends/gpu/kernels/any_floats.h"
#include "sprat/backends/gpu/kernels/grid.h"

namespace sprat::gpu {
namespace {

constexpr int64_t count_from(const CopyCall& call, int first_axis) {
  int64_t count = 1;
  for (int i = first_axis; i < CopyCall::rank; ++i) count *= call.axes[i].size;
  return count;
}

struct Offsets {
  int64_t from = 0;
  int64_t to = 0;

  SPRAT_DEVICE Offsets moved(const CopyAxis& axis, int64_t steps) const {
    return {from + steps * axis.from_stride, to + steps * axis.to_stride};
  }
};

// `position` counts along the axes from `FirstAxis` on.
template <int FirstAxis>
SPRAT_DEVICE Offsets offsets_at(const CopyCall& call, int64_t position) {
  Offsets offsets;
  SPRAT_UNROLL
  for (int i = FirstAxis; i < CopyCall::rank; ++i) {
    if (position == 0) break;
    offsets = offsets.moved(call.axes[i], position % call.axes[i].size);
    position /= call.axes[i].size;
  }
  return offsets;
}

SPRAT_DEVICE float read(const CopyCall& call, int64_t at) {
  return call.from_type == Element::i8 ? static_cast<const int8_t*>(call.from)[at]
                                       : load_element(call.from, call.from_type, at);
}

SPRAT_DEVICE void write(const CopyCall& call, int64_t at, float value) {
  if (call.to_type == Element::i8) static_cast<int8_t*>(call.to)[at] = static_cast<int8_t>(value);
  store_element(call.to, call.to_type, at, value);
}

// A thread moves eight neighbours along the first axis.
struct LineCopyKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const CopyCall& call, Shared&) {
    const CopyAxis& along = call.axes[0];
    const int64_t octets = blocks_for(along.size, octet_size);
    const int64_t line = thread_in_grid<threads>() / octets;
    const int64_t first = thread_in_grid<threads>() % octets * octet_size;
    if (line >= count_from(call, 1)) return;
    const Offsets start = offsets_at<1>(call, line).moved(along, first);
    const int64_t count = lesser<int64_t>(along.size - first, octet_size);
    if (along.from_stride == 1 && along.to_stride == 1 && call.to_type != Element::i8) {
      store_floats(call.to, call.to_type, start.to,
                   load_floats(call.from, call.from_type, start.from, count), count);
      return;
    }
    SPRAT_KEEP_LOOP
    for (int i = 0; i < count; ++i) {
      write(call, start.moved(along, i).to, read(call, start.moved(along, i).from));
    }
  }
};

// A block reads a square along the second axis, and writes it along the first.
struct TransposingKernel : KernelDefaults {
  static constexpr int side = warp_lanes;
  static constexpr int warps = threads / warp_lanes;
  struct Shared {
    float square[side][side + 1];
  };

  SPRAT_DEVICE static void run(const CopyCall& call, Shared& shared) {
    const int across = static_cast<int>(blocks_for(call.axes[0].size, side));
    const int down = static_cast<int>(blocks_for(call.axes[1].size, side));
    const int64_t left = int64_t{block_index() % across} * side;
    const int64_t top = int64_t{block_index() / across % down} * side;
    const Offsets plane = offsets_at<2>(call, block_index() / across / down);
    const auto inside = [&](int x, int y) {
      return left + x < call.axes[0].size && top + y < call.axes[1].size;
    };
    const auto at = [&](int x, int y) {
      return plane.moved(call.axes[0], left + x).moved(call.axes[1], top + y);
    };
    const int lane = lane_index();
    SPRAT_UNROLL
    for (int i = 0; i < side; i += warps) {
      const int x = i + warp_index();
      if (inside(x, lane)) shared.square[x][lane] = read(call, at(x, lane).from);
    }
    barrier();
    SPRAT_UNROLL
    for (int i = 0; i < side; i += warps) {
      const int y = i + warp_index();
      if (inside(lane, y)) write(call, at(lane, y).to, shared.square[lane][y]);
    }
  }
};

}  // namespace

void copy_elements(const Queue& queue, const CopyCall& call) {
  const CopyAxis& first = call.axes[0];
  const CopyAxis& second = call.axes[1];
  if (second.from_stride < first.from_stride && lesser(first.size, second.size) >= octet_size) {
    constexpr int side = TransposingKernel::side;
    const int64_t squares = blocks_for(first.size, side) * blocks_for(second.size, side);
    launch<TransposingKernel>(queue, squares * count_from(call, 2), call);
  } else {
    const int64_t octets = blocks_for(first.size, octet_size) * count_from(call, 1);
    launch_threads<LineCopyKernel>(queue, octets, call);
  }
}

}  // namespace sprat::gpu
