#include "sprat/backends/gpu/kernels/pools.h"

#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

// The part of a window that lies within an axis.
struct PoolSpan {
  int first;
  int count;
  int step;
  int count_with_padding;

  SPRAT_DEVICE bool holds(int index) const {
    return index >= first && (index - first) % step == 0 && (index - first) / step < count;
  }
};

struct IndexRange {
  int first;
  int end;
};

// Cuts `length` into `parts` that overlap where they must, and gives one of them.
SPRAT_DEVICE IndexRange covering_part(int part, int parts, int length) {
  return {static_cast<int>(int64_t{part} * length / parts),
          static_cast<int>(blocks_for(int64_t{part + 1} * length, parts))};
}

SPRAT_DEVICE PoolSpan span_of(const PoolAxis& axis, int output) {
  if (axis.is_adaptive) {
    const auto [first, end] = covering_part(output, axis.outputs, axis.size);
    return {first, end - first, 1, end - first};
  }
  const int start = output * axis.stride - axis.padding;
  const auto taps_before = [&](int end) {
    return end <= start ? 0 : lesser(axis.taps, (end - start - 1) / axis.dilation + 1);
  };
  const int skipped = taps_before(0);
  return {start + skipped * axis.dilation, taps_before(axis.size) - skipped, axis.dilation,
          taps_before(axis.size + axis.padding)};
}

// Every window that holds an index is among these.
SPRAT_DEVICE IndexRange windows_near(const PoolAxis& axis, int index) {
  if (axis.is_adaptive) return covering_part(index, axis.size, axis.outputs);
  const int place = index + axis.padding;
  const int earliest_start = place - (axis.taps - 1) * axis.dilation;
  return {earliest_start <= 0 ? 0 : (earliest_start - 1) / axis.stride + 1,
          lesser(place / axis.stride + 1, axis.outputs)};
}

template <class T>
SPRAT_DEVICE T divisor_of(const PoolCall& call, const PoolSpan& rows, const PoolSpan& columns) {
  if (call.divisor != 0) return static_cast<T>(call.divisor);
  if (!call.counts_padding) return static_cast<T>(rows.count) * static_cast<T>(columns.count);
  return static_cast<T>(rows.count_with_padding) * static_cast<T>(columns.count_with_padding);
}

SPRAT_DEVICE int32_t& index_at(const PoolCall& call, const ImagePlace& at) {
  const int64_t plane = int64_t{at.item} * call.result.channels + at.channel;
  return call.indices[(plane * call.result.height + at.row) * call.result.width + at.column];
}

template <class T>
struct PooledElement {
  SPRAT_DEVICE static void run(const PoolCall& call, const ImagePlace& at) {
    const PoolSpan rows = span_of(call.down, at.row);
    const PoolSpan columns = span_of(call.across, at.column);
    ImagePlace best = {at.item, at.channel, rows.first, columns.first};
    T largest = element_at<T>(call.x, best);
    T sum = 0;
    SPRAT_KEEP_LOOP
    for (int i = 0; i < rows.count; ++i) {
      T row_sum = 0;  // apart, so that a whole plane loses few bits
      for (int j = 0; j < columns.count; ++j) {
        const ImagePlace from = {at.item, at.channel, rows.first + i * rows.step,
                                 columns.first + j * columns.step};
        const T value = element_at<T>(call.x, from);
        row_sum += value;
        if (value > largest || value != value) {  // NOLINT(misc-redundant-expression): a NaN
          largest = value;
          best = from;
        }
      }
      sum += row_sum;
    }
    if (call.indices != nullptr) index_at(call, at) = best.row * call.x.width + best.column;
    if (call.result.data == nullptr) return;
    element_at<T>(call.result, at) =
        call.is_max ? largest : sum / divisor_of<T>(call, rows, columns);
  }
};

// An element gathers from the windows that hold it, in order.
template <class T>
struct PoolGradientElement {
  SPRAT_DEVICE static void run(const PoolCall& call, const ImagePlace& at) {
    const IndexRange down = windows_near(call.down, at.row);
    const IndexRange across = windows_near(call.across, at.column);
    T sum = 0;
    SPRAT_KEEP_LOOP
    for (int row = down.first; row < down.end; ++row) {
      SPRAT_KEEP_LOOP
      for (int column = across.first; column < across.end; ++column) {
        sum += share(call, at, {at.item, at.channel, row, column});
      }
    }
    element_at<T>(call.x, at) = sum;
  }

  SPRAT_DEVICE static T share(const PoolCall& call, const ImagePlace& at,
                              const ImagePlace& window) {
    const T arriving = element_at<T>(call.result, window);
    if (call.is_max) {
      return index_at(call, window) == at.row * call.x.width + at.column ? arriving : 0;
    }
    const PoolSpan rows = span_of(call.down, window.row);
    const PoolSpan columns = span_of(call.across, window.column);
    if (!rows.holds(at.row) || !columns.holds(at.column)) return 0;
    return arriving / divisor_of<T>(call, rows, columns);
  }
};

}  // namespace

void pool_images(const Queue& queue, const PoolCall& call) {
  launch_places<PooledElement>(queue, call.result, call);
}

void pool_gradient(const Queue& queue, const PoolCall& call) {
  launch_places<PoolGradientElement>(queue, call.x, call);
}

}  // namespace sprat::gpu
