#include "sprat/backends/cpu/images/conv_call.h"

#include <algorithm>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/backends/cpu/images/kept_filters.h"
#include "sprat/base/strings.h"

namespace sprat::cpu {

template <class T>
ConvCall<T>::ConvCall(const InstructionSet& isa, const ops::Conv2d& op, Inputs in, Outputs out)
    : set(isa),
      kernels(image_kernels<T>(isa)),
      shape(op.shape(in)),
      x(in[ops::Conv2d::x].tensor()),
      weight(in[ops::Conv2d::weight].tensor()),
      frozen_(op.options.frozen),
      result_(isa, op.images(out)),
      bias_(values_of<T>(in[ops::Conv2d::bias])),
      targets_{.start = result_.images.data<T>(),
               .stride = shape.filters,
               .rectifier = op.options.rectifier} {
  if (!bias_.empty()) targets_.bias = bias_.data();
  if (const Operand& addend = in[ops::Conv2d::addend]; addend.present()) {
    addend_ = interleaved(set, addend.tensor());
    targets_.addend = addend_.data<T>();
    targets_.addend_stride = pixel_step(addend_);
  }
}

template <class T>
Tensor ConvCall<T>::filters_as(std::string_view layout, FunctionRef<Tensor()> make) const {
  if (!frozen_) return make();
  return kept_filters(weight, formatted("{} {} {}", layout, set.name, shape.groups), make);
}

template <class T>
Tensor ConvCall<T>::new_filters(int64_t count) const {
  const bool is_kept = frozen_ && !weight.storage().expired();
  return {x.type(), {count}, host(), is_kept ? Lifetime::model : Lifetime::step};
}

template <class T>
void ConvCall<T>::pack_strip(int64_t strip, T* target) const {
  const int64_t width = kernels.strip_width;
  const int64_t channels = shape.group_channels();
  const int64_t taps = shape.taps();
  const int64_t first = strip % group_strips() * width;
  const int64_t count = std::min(width, shape.group_filters() - first);
  const int64_t offset =
      (strip / group_strips() * shape.group_filters() + first) * weight.stride(0);
  if (count == width && weight.contiguous()) {
    return kernels.pack_filters(weight.data<T>() + offset, channels, taps, target);
  }
  if (count < width) std::fill_n(target, taps * channels * width, T{});
  for (int64_t tap = 0; tap < taps; ++tap) {
    const T* source = weight.data<T>() + offset + tap / shape.across.taps * weight.stride(2) +
                      tap % shape.across.taps * weight.stride(3);
    for (int64_t c = 0; c < channels; ++c, target += width, source += weight.stride(1)) {
      for (int64_t i = 0; i < count; ++i) target[i] = source[i * weight.stride(0)];
    }
  }
}

template <class T>
Tensor ConvCall<T>::strips() const {
  if (packs_late()) return {};
  return filters_as("strips", [&] {
    const int64_t size = strip_size();
    const int64_t count = shape.groups * group_strips();
    Tensor all = new_filters(count * size);
    parallel_ranges(count, rows_per_task(size), [&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; ++i) pack_strip(i, all.data<T>() + i * size);
    });
    return all;
  });
}

template <class T>
void ConvCall<T>::for_each_block(int64_t unit, int64_t pixel_elements,
                                 FunctionRef<void(const ConvBlock&)> task) const {
  constexpr int64_t cached_elements = (128 << 10) / sizeof(T);
  const int64_t pixels = shape.items * shape.pixels();
  const int64_t units = ceil_div(pixels, unit);
  // With fewer pixels than this, a block would wait for its filters.
  const int64_t most = std::clamp<int64_t>(cached_elements / pixel_elements, 100, 400);
  const int64_t down = packs_late() ? 1 : std::min(units, ceil_div(pixels, most));
  const int64_t wanted = ceil_div(8 * (thread_count() - 1) + 1, down * shape.groups);
  const int64_t across = std::min<int64_t>(std::bit_floor<uint64_t>(wanted), group_strips());

  // A thread's tasks are neighbours, so threads share out whichever factor is the larger.
  const bool shares_filters = shape.taps() * shape.group_filters() > pixels;
  parallel_for(shape.groups * down * across, [&](int64_t index) {
    const int64_t row = shares_filters ? index % down : index / across % down;
    const int64_t column = shares_filters ? index / down % across : index % across;
    const auto pixel_at = [&](int64_t i) { return std::min(pixels, i * units / down * unit); };
    const auto filter_at = [&](int64_t i) {
      return std::min(shape.group_filters(), i * group_strips() / across * kernels.strip_width);
    };
    task({pixel_at(row), pixel_at(row + 1) - pixel_at(row), index / down / across,
          filter_at(column), filter_at(column + 1) - filter_at(column)});
  });
}

template <class T>
void ConvCall<T>::for_each_product(const Tensor& strips, const ConvBlock& block,
                                   FunctionRef<void(FilterProduct<T>)> multiply) const {
  const int64_t width = kernels.strip_width;
  const int64_t first_strip = block.group * group_strips() + block.first_filter / width;
  const auto multiply_some = [&](const T* packed, int64_t skipped, int64_t filters) {
    const int64_t filter = block.group * shape.group_filters() + block.first_filter + skipped;
    multiply({packed, block.pixels, filters, shape.taps(), shape.group_channels(),
              targets(block.first_pixel, filter)});
  };
  if (strips.defined()) {
    return multiply_some(strips.data<T>() + first_strip * strip_size(), 0, block.filters);
  }
  const Scratch<T> strip(strip_size());
  for (int64_t done = 0; done < block.filters; done += width) {
    pack_strip(first_strip + done / width, strip.get());
    multiply_some(strip.get(), done, std::min(width, block.filters - done));
  }
}

template class ConvCall<float>;
template class ConvCall<double>;

}  // namespace sprat::cpu
