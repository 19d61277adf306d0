#include "sprat/backends/gpu/kernels/columns.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/columns.h"

namespace sprat::gpu {
namespace {

void run_slice_columns(const ops::SliceColumns& op, Inputs in, Outputs out, const Queue& queue) {
  const Operand& x = in[ops::SliceColumns::x];
  if (out[0].shape().count() == 0) return;
  join_columns(queue, {.left = {x.data<float>() + op.first, op.count, x.shape()[1]},
                       .result = out[0].data<float>(),
                       .rows = x.shape()[0]});
}

void run_join_columns(const ops::JoinColumns&, Inputs in, Outputs out, const Queue& queue) {
  const auto whole = [](const Operand& x) -> ColumnRange {
    return {x.data<float>(), x.shape()[1], x.shape()[1]};
  };
  join_columns(queue, {.left = whole(in[ops::JoinColumns::left]),
                       .right = whole(in[ops::JoinColumns::right]),
                       .result = out[0].data<float>(),
                       .rows = out[0].shape()[0]});
}

void run_gather_columns(const ops::GatherColumns&, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::GatherColumns;
  gather_columns(queue, {.x = in[Op::x].data<float>(),
                         .order = in[Op::order].data<int32_t>(),
                         .starts = in[Op::starts].data<int32_t>(),
                         .result = out[0].data<float>(),
                         .rows = out[0].shape()[0],
                         .width = out[0].shape()[1],
                         .groups = kernel_int(Op::group_count(in)),
                         .finding = queue.finding});
}

}  // namespace

void add_columns(Algorithms& all) {
  all.push_back(gpu_algorithm(run_slice_columns));
  all.push_back(gpu_algorithm(run_join_columns));
  all.push_back(gpu_algorithm(run_gather_columns));
}

}  // namespace sprat::gpu
