// Elements of images, and kernels in which each thread works alone on one of them.
#pragma once

#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/images.h"

namespace sprat::gpu {

struct ImagePlace {
  int item;
  int channel;
  int row;
  int column;
};

template <class T>
SPRAT_DEVICE T& element_at(const Images& images, const ImagePlace& at) {
  return static_cast<T*>(
      images.data)[at.item * images.item_stride + at.channel * images.channel_stride +
                   at.row * images.row_stride + at.column * images.column_stride];
}

template <class T>
SPRAT_DEVICE T finished(const ImageEpilogue& epilogue, const ImagePlace& at, T value) {
  if (epilogue.shift.data != nullptr) value += element_at<T>(epilogue.shift, at);
  if (epilogue.addend.data != nullptr) value += element_at<T>(epilogue.addend, at);
  return rectified(epilogue.rectifier, value);
}

/// On the host. Each type has a kernel of its own, so a card without f64 can run the other.
template <template <class> class Kernel, class Call>
void launch_for_type(const Queue& queue, bool is_f64, int64_t blocks, const Call& call) {
  if (is_f64) return launch<Kernel<double>>(queue, blocks, call);
  launch<Kernel<float>>(queue, blocks, call);
}

template <template <class> class Work, class Call>
struct EachPlace {
  Images places;
  Call call;

  // Neighbouring threads get neighbouring elements, whether the channels are first or last.
  SPRAT_DEVICE ImagePlace place(int64_t index) const {
    const auto take = [&](int size) {
      const int digit = static_cast<int>(index % size);
      index /= size;
      return digit;
    };
    const bool channels_last = places.channel_stride == 1;
    ImagePlace at = {};
    if (channels_last) at.channel = take(places.channels);
    at.column = take(places.width);
    at.row = take(places.height);
    if (!channels_last) at.channel = take(places.channels);
    at.item = static_cast<int>(index);
    return at;
  }

  template <class T>
  struct Kernel : KernelDefaults {
    SPRAT_DEVICE static void run(const EachPlace& each, Shared&) {
      const int64_t index = thread_in_grid<threads>();
      if (index < each.places.count()) Work<T>::run(each.call, each.place(index));
    }
  };
};

/// Calls `Work<T>::run(call, place)` for each element of `places`, whose type is T.
template <template <class> class Work, class Call>
void launch_places(const Queue& queue, const Images& places, const Call& call) {
  using Each = EachPlace<Work, Call>;
  launch_for_type<Each::template Kernel>(queue, places.is_f64,
                                         blocks_for(places.count(), KernelDefaults::threads),
                                         Each{places, call});
}

}  // namespace sprat::gpu
