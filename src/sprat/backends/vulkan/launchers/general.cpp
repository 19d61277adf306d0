#include "sprat/backends/gpu/kernels/general.h"
#include "sprat/backends/gpu/kernels/reductions.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

static Arguments members_of(const BinaryAxis& axis) {
  return {axis.size, axis.a_stride, axis.b_stride};
}

void apply_unary(const Queue& queue, const UnaryCall& call) {
  launch_items(queue, {"unary"}, call.count,
               {call.x, call.result, call.count, call.function, call.exponent});
}

void apply_binary(const Queue& queue, const BinaryCall& call) {
  launch_items(queue, {"binary"}, call.count,
               {call.a, call.b, call.result, call.count, call.function, call.axes});
}

void convert_elements(const Queue& queue, const ConvertCall& call) {
  launch_items(queue, {"convert"}, call.count,
               {call.x, call.result, call.count, call.from, call.to});
}

void reduce_parts(const Queue& queue, const ReductionCall& call) {
  const int64_t results = call.outer * call.parts() * call.inner;
  launch_items(queue, {"reduce", {}, 64}, results * call.team(),
               {call.x, call.places, call.result, call.result_places, call.reduction, results,
                call.count, call.inner, call.team(), call.part_size(), call.parts()});
}

}  // namespace sprat::gpu
