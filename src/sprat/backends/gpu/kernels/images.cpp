#include "sprat/backends/gpu/kernels/images.h"

#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

template <class T>
struct ScaledElement {
  SPRAT_DEVICE static void run(const ScaleChannelsCall& call, const ImagePlace& at) {
    T value = element_at<T>(call.x, at);
    if (call.scale.data != nullptr) value *= element_at<T>(call.scale, at);
    element_at<T>(call.result, at) = finished(call.epilogue, at, value);
  }
};

}  // namespace

void scale_channels(const Queue& queue, const ScaleChannelsCall& call) {
  launch_places<ScaledElement>(queue, call.result, call);
}

}  // namespace sprat::gpu
