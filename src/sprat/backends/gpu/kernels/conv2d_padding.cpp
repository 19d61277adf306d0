#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

template <class T>
struct PaddedElement {
  SPRAT_DEVICE static void run(const PaddingCall& call, const ImagePlace& at) {
    const int row = call.down.source(at.row);
    const int column = call.across.source(at.column);
    element_at<T>(call.padded, at) =
        row < 0 || column < 0 ? 0 : element_at<T>(call.x, {at.item, at.channel, row, column});
  }
};

// Only an index's own place and the padding can show it.
template <class Visit>
SPRAT_DEVICE void for_each_place_showing(const Conv2dAxis& axis, int index, Visit visit) {
  SPRAT_KEEP_LOOP
  for (int i = 0; i <= axis.before + axis.after; ++i) {
    const int place = i < axis.before ? i : i == axis.before ? i + index : i + axis.size - 1;
    if (axis.source(place) == index) visit(place);
  }
}

template <class T>
struct FoldedElement {
  SPRAT_DEVICE static void run(const PaddingCall& call, const ImagePlace& at) {
    T sum = 0;
    for_each_place_showing(call.down, at.row, [&](int row) {
      for_each_place_showing(call.across, at.column, [&](int column) {
        sum += element_at<T>(call.padded, {at.item, at.channel, row, column});
      });
    });
    element_at<T>(call.x, at) = sum;
  }
};

}  // namespace

void pad_images(const Queue& queue, const PaddingCall& call) {
  launch_places<PaddedElement>(queue, call.padded, call);
}

void fold_padding(const Queue& queue, const PaddingCall& call) {
  launch_places<FoldedElement>(queue, call.x, call);
}

}  // namespace sprat::gpu
