#include <algorithm>

#include "sprat/backends/gpu/kernels/gemm.h"
#include "sprat/backends/gpu/kernels/strip_products.h"
#include "sprat/backends/vulkan/launch.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {

static Arguments members_of(const Matrices& of) {
  return {of.data, of.type, of.batch_strides, of.row_stride, of.column_stride};
}

namespace {

constexpr int64_t square_side = 64;

}  // namespace

void gemm_in_floats(const Queue& queue, const GemmCall& call) {
  const int64_t squares = ceil_div(call.rows, square_side) * ceil_div(call.columns, square_side);
  launch_groups(queue, {"gemm"}, call.batch.count() * squares,
                {call.a, call.b, call.c, call.bias, call.result, call.type, call.batch.sizes,
                 call.rows, call.columns, call.depth, call.alpha, call.beta});
}

void multiply_by_strip(const Queue& queue, const StripProductCall& call) {
  const int last_row = call.first_row + call.strip_rows - 1;
  const int matrices_met = last_row / call.rows - call.first_row / call.rows + 1;
  const int64_t down = ceil_div(call.tokens, square_side * call.matrices);
  const int64_t across =
      ceil_div(call.backward ? call.columns : std::min(call.rows, call.strip_rows), square_side);
  launch_groups(
      queue, {"strip_products"}, matrices_met * down * across,
      {call.x, call.starts, call.strip, call.bias, call.result, call.tokens, call.matrices,
       call.rows, call.columns, call.first_row, call.strip_rows, call.backward, down, across});
}

}  // namespace sprat::gpu
