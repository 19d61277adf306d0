#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/backends/gpu/kernels/pools.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

static Arguments members_of(const Images& of) {
  return {of.data,        of.items,          of.channels,   of.height,       of.width,
          of.item_stride, of.channel_stride, of.row_stride, of.column_stride};
}

static Arguments members_of(const ImageEpilogue& epilogue) {
  return {epilogue.shift, epilogue.addend, epilogue.rectifier};
}

static Arguments members_of(const Conv2dAxis& axis) {
  return {axis.size, axis.stride, axis.dilation, axis.before, axis.after, axis.padding};
}

static Arguments members_of(const PoolAxis& axis) {
  return {axis.size,   axis.outputs,  axis.is_adaptive, axis.taps,
          axis.stride, axis.dilation, axis.padding};
}

namespace {

Arguments conv_arguments(const Conv2dCall& call) {
  return {call.x,      call.weight,         call.result,        call.epilogue,   call.down,
          call.across, call.group_channels, call.group_filters, call.part_pixels};
}

Arguments pool_arguments(const PoolCall& call) {
  return {call.x,      call.result, call.indices,        call.down,
          call.across, call.is_max, call.counts_padding, call.divisor};
}

}  // namespace

void scale_channels(const Queue& queue, const ScaleChannelsCall& call) {
  launch_items(queue, {"scale_channels"}, call.result.count(),
               {call.x, call.scale, call.epilogue, call.result});
}

void convolve_directly(const Queue& queue, const Conv2dCall& call) {
  launch_items(queue, {"conv2d"}, call.result.count(), conv_arguments(call));
}

void input_gradient_directly(const Queue& queue, const Conv2dCall& call) {
  launch_items(queue, {"conv2d_input_gradient"}, call.x.count(), conv_arguments(call));
}

void weight_gradient_directly(const Queue& queue, const Conv2dCall& call) {
  launch_items(queue, {"conv2d_weight_gradient"}, call.weight.count(), conv_arguments(call));
}

void pool_images(const Queue& queue, const PoolCall& call) {
  launch_items(queue, {"pool2d"}, call.result.count(), pool_arguments(call));
}

void pool_gradient(const Queue& queue, const PoolCall& call) {
  launch_items(queue, {"pool2d_gradient"}, call.x.count(), pool_arguments(call));
}

void fold_padding(const Queue& queue, const PaddingCall& call) {
  launch_items(queue, {"fold_padding"}, call.x.count(),
               conv_arguments(
                   {.x = call.x, .result = call.padded, .down = call.down, .across = call.across}));
}

void sum_parts(const Queue& queue, const PartsCall& call) {
  launch_items(queue, {"sum_parts"}, call.sum.count(), {call.parts, call.sum});
}

}  // namespace sprat::gpu
