// Pooling, and the other operators between convolutions.
#include "sprat/backends/gpu/algorithms/image_operands.h"
#include "sprat/backends/gpu/kernels/pools.h"
#include "sprat/ops/channels.h"
#include "sprat/ops/pooling.h"

namespace sprat::gpu {
namespace {

PoolAxis pool_axis(const ops::Windows& windows, int64_t size, int64_t outputs) {
  if (windows.count == 0) {  // the kernels count places of the padded axis in 32 bits
    kernel_int(size + 2 * int64_t{windows.padding});
    kernel_int(int64_t{windows.size - 1} * windows.dilation);
  }
  return {kernel_int(size), kernel_int(outputs), windows.count != 0, windows.size,
          windows.stride,   windows.dilation,    windows.padding};
}

PoolCall pool_call(const ops::PoolSettings& pool, const Tensor& x, const Tensor& result) {
  return {.x = images_view(x),
          .result = images_view(result),
          .down = pool_axis(pool.down, x.shape()[2], result.shape()[2]),
          .across = pool_axis(pool.across, x.shape()[3], result.shape()[3]),
          .is_max = pool.kind == ops::PoolSettings::Kind::max,
          .counts_padding = pool.counts_padding,
          .divisor = pool.divisor};
}

void run_pool(const ops::Pool2d& op, Inputs in, Outputs out, const Queue& queue) {
  PoolCall call =
      pool_call(op.pool, in[op.x].tensor(), ops::stored_images(out[0], op.options.channels_last));
  if (op.options.indices) call.indices = out[1].data<int32_t>();
  pool_images(queue, call);
}

void run_pool_backward(const ops::Pool2dBackward& op, Inputs in, Outputs out, const Queue& queue) {
  const Tensor& upstream = in[op.upstream].tensor();
  PoolCall call = pool_call(op.pool, in[op.x].tensor(), upstream);
  Tensor indices;
  if (call.is_max) {
    kernel_int(int64_t{call.x.height} * call.x.width);
    indices = Tensor(DType::i32, upstream.shape(), upstream.device());
    call.indices = indices.data<int32_t>();
    PoolCall search = call;
    search.result.data = nullptr;
    pool_images(queue, search);
  }
  call.x = images_view(out[0]);
  pool_gradient(queue, call);
}

void run_scale_channels(const ops::ScaleChannels& op, Inputs in, Outputs out, const Queue& queue) {
  const Shape& shape = in[op.x].shape();
  scale_channels(queue, {.x = images_view(in[op.x]),
                         .scale = channels_view(in[op.scale], shape),
                         .epilogue = {channels_view(in[op.shift], shape),
                                      images_view(in[op.addend]), op.rectifier},
                         .result = images_view(ops::stored_images(out[0], op.channels_last))});
}

void run_join_channels(const ops::JoinChannels& op, Inputs in, Outputs out, const Queue& queue) {
  for (size_t i = 0; const Tensor& part : op.parts(in, out)) {
    scale_channels(queue, {.x = images_view(in[i++]), .result = images_view(part)});
  }
}

}  // namespace

void add_images(Algorithms& all) {
  all.push_back(image_algorithm("simt", run_pool));
  all.push_back(image_algorithm("simt", run_pool_backward));
  all.push_back(image_algorithm("simt", run_scale_channels));
  all.push_back(image_algorithm("simt", run_join_channels));
}

}  // namespace sprat::gpu
