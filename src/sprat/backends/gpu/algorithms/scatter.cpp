#include "sprat/backends/gpu/kernels/scatter.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/scatter.h"

namespace sprat::gpu {
namespace {

void run_scatter_rows(const ops::ScatterRows& op, Inputs in, Outputs out, const Queue& queue) {
  const Shape& shape = in[op.x].shape();
  scatter_lines(queue, {.x = in[op.x].data<float>(),
                        .indices = in[op.indices].data<int32_t>(),
                        .result = out[0].data<float>(),
                        .sources = shape[0],
                        .targets = op.rows,
                        .length = shape[1],
                        .line_stride = shape[1],
                        .element_stride = 1,
                        .groups = 1,
                        .by_rows = true,
                        .finding = queue.finding});
}

void run_scatter_columns(const ops::ScatterColumns& op, Inputs in, Outputs out,
                         const Queue& queue) {
  const Shape& shape = in[op.x].shape();
  scatter_lines(queue, {.x = in[op.x].data<float>(),
                        .indices = in[op.order].data<int32_t>(),
                        .starts = in[op.starts].data<int32_t>(),
                        .result = out[0].data<float>(),
                        .sources = shape[1],
                        .targets = shape[1],
                        .length = shape[0],
                        .line_stride = 1,
                        .element_stride = shape[1],
                        .groups = kernel_int(ops::GatherColumns::group_count(in)),
                        .by_rows = false,
                        .finding = queue.finding});
}

}  // namespace

void add_scatter(Algorithms& all) {
  all.push_back(gpu_algorithm(run_scatter_rows));
  all.push_back(gpu_algorithm(run_scatter_columns));
}

}  // namespace sprat::gpu
