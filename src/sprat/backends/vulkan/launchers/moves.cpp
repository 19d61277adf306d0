#include <algorithm>

#include "sprat/backends/gpu/kernels/columns.h"
#include "sprat/backends/gpu/kernels/copy.h"
#include "sprat/backends/gpu/kernels/folding.h"
#include "sprat/backends/gpu/kernels/scatter.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

static Arguments members_of(const CopyAxis& axis) {
  return {axis.size, axis.from_stride, axis.to_stride};
}

static Arguments members_of(const ColumnRange& range) {
  return {range.first, range.width, range.stride};
}

namespace {

// `rows` are those that are moved, of each item.
void move_tiles(const Queue& queue, const FoldingCall& call, int64_t rows, bool folds) {
  const int64_t count = call.items * rows * call.slices * call.tile_width;
  launch_items(
      queue, {"folding"}, count,
      {call.from, call.to, call.lengths, call.from_type, call.to_type, count, rows, call.height,
       call.width, call.slices, call.tile_width, call.item_stride, call.slice_stride, folds});
}

}  // namespace

void copy_elements(const Queue& queue, const CopyCall& call) {
  int64_t count = 1;
  for (const CopyAxis& axis : call.axes) count *= axis.size;
  launch_items(queue, {"copy", {static_cast<int>(call.from_type), static_cast<int>(call.to_type)}},
               count, {call.from, call.to, count, call.axes});
}

void fold(const Queue& queue, const FoldingCall& call) {
  move_tiles(queue, call, call.folded_height, true);
}

void unfold(const Queue& queue, const FoldingCall& call) {
  move_tiles(queue, call, call.lengths != nullptr ? 1 : call.height, false);
}

void join_columns(const Queue& queue, const ColumnsCall& call) {
  launch_items(queue, {"join_columns"}, call.rows * (call.left.width + call.right.width),
               {call.left, call.right, call.result, call.rows});
}

void gather_columns(const Queue& queue, const GatherCall& call) {
  launch_items(queue, {"gather_columns"}, call.rows * call.width,
               {call.x, call.order, call.starts, call.result, call.rows, call.width, call.groups});
}

void scatter_lines(const Queue& queue, const ScatterCall& call) {
  const int64_t team = std::clamp<int64_t>(call.length, 1, 32);
  launch_items(
      queue, {"scatter"}, call.groups * call.targets * team,
      {call.x, call.indices, call.starts, call.result, call.sources, call.targets, call.length,
       call.line_stride, call.element_stride, call.groups, call.by_rows, team});
}

}  // namespace sprat::gpu
