#include "sprat/ops/pooling.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/images.h"

namespace sprat::ops {
namespace {

// The places in x, counted in row-major order, that an element of the result is made from.
struct PooledWindow {
  PooledWindow(const PoolSettings& pool, const Tensor& x, const Shape& result, int64_t position) {
    const Shape& shape = x.shape();
    const auto rows = pool.span(pool.down, shape[2], position / result[3] % result[2]);
    const auto columns = pool.span(pool.across, shape[3], position % result[3]);
    const int64_t plane = position / result[3] / result[2];
    for (int64_t i = 0; i < rows.count * columns.count; ++i) {
      places.push_back((plane * shape[2] + rows.first + i / columns.count * rows.step) * shape[3] +
                       columns.first + i % columns.count * columns.step);
    }
    if (pool.kind == PoolSettings::Kind::average) {
      divisor = static_cast<double>(pool.divisor_of(rows, columns));
      return;
    }
    int64_t best = places.front();
    for (const int64_t place : places) {
      if (element(x, place) > element(x, best) || std::isnan(element(x, place))) best = place;
    }
    places = {best};
  }

  std::vector<int64_t> places;
  double divisor = 1;
};

}  // namespace

int64_t PoolSettings::outputs(const Windows& windows, int64_t size) const {
  if (windows.count != 0) return windows.count;
  const int64_t room = size + 2 * int64_t{windows.padding} -
                       (windows.size - 1) * int64_t{windows.dilation} - 1 +
                       (ceil_mode ? windows.stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / windows.stride;
  return last * windows.stride >= size + windows.padding ? last : last + 1;
}

PoolSettings::Span PoolSettings::span(const Windows& windows, int64_t size, int64_t output) const {
  if (windows.count != 0) {
    const int64_t first = output * size / windows.count;
    const int64_t count = ceil_div((output + 1) * size, windows.count) - first;
    return {first, count, 1, count};
  }
  const int64_t start = output * windows.stride - windows.padding;
  const auto taps_before = [&](int64_t end) {
    return std::min<int64_t>(windows.size,
                             ceil_div(std::max<int64_t>(end - start, 0), windows.dilation));
  };
  const int64_t count = taps_before(size) - taps_before(0);
  return {start + taps_before(0) * windows.dilation, count, windows.dilation,
          counts_padding ? taps_before(size + windows.padding) : count};
}

Shape PoolSettings::result_shape(std::string_view op, const Shape& x) const {
  for (const auto& [side, windows, size] :
       {std::tuple("height", down, x[2]), std::tuple("width", across, x[3])}) {
    if (windows.size < 1 || windows.stride < 1 || windows.dilation < 1 || windows.count < 0) {
      fail(Fault::argument, "{}: sizes, strides and dilations should be positive", op);
    }
    if (windows.padding < 0 || windows.padding > windows.size / 2) {
      fail(Fault::argument, "{}: a padding of {} is not from 0 to half of the window, {}", op,
           windows.padding, windows.size);
    }
    bool fits = size > 0 && outputs(windows, size) > 0;
    for (int64_t i = 0; fits && i < outputs(windows, size); ++i) {
      fits = span(windows, size, i).count > 0;
    }
    if (!fits) {
      fail(Fault::argument, "{}: a {} of {} is too little for windows of {} with a dilation of {}",
           op, side, size, windows.size, windows.dilation);
    }
  }
  return {x[0], x[1], outputs(down, x[2]), outputs(across, x[3])};
}

Operator::Settings PoolSettings::words() const {
  return {word_of(down.size, across.size),         word_of(down.stride, across.stride),
          word_of(down.dilation, across.dilation), word_of(down.padding, across.padding),
          word_of(down.count, across.count),       word_of(static_cast<int32_t>(kind), divisor),
          word_of(ceil_mode, counts_padding)};
}

Operator::Settings Pool2d::settings() const {
  Settings all = pool.words();
  all.back() = word_of(options.channels_last, options.indices);
  return all;
}

std::vector<TensorType> Pool2d::infer(Inputs in) const {
  expect_count(in, input_count);
  const DType type = expect_wide_floats(in[x], "x", {any, any, any, any});
  const Shape shape = pool.result_shape(id, in[x].shape());
  std::vector<TensorType> types = {{type, stored_shape(shape, options.channels_last)}};
  if (!options.indices) return types;
  if (pool.kind != PoolSettings::Kind::max || in[x].shape()[2] * in[x].shape()[3] > INT32_MAX) {
    fail(Fault::argument, "{}: only a maximum has indices, and they have 31 bits", id);
  }
  types.push_back({DType::i32, shape});
  return types;
}

void Pool2d::reference(Inputs in, Outputs out) const {
  const Tensor& images = in[x].tensor();
  const Tensor result = stored_images(out[0], options.channels_last);
  for (int64_t i = 0; i < result.shape().count(); ++i) {
    const PooledWindow window(pool, images, result.shape(), i);
    double sum = 0;
    for (const int64_t place : window.places) sum += element(images, place);
    set_element(result, i, sum / window.divisor);
    if (!options.indices) continue;
    const int64_t index = window.places.front() % (images.shape()[2] * images.shape()[3]);
    set_element(out[1], i, static_cast<double>(index));
  }
}

std::vector<TensorType> Pool2dBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const DType type = expect_wide_floats(in[x], "x", {any, any, any, any});
  const Shape shape = pool.result_shape(id, in[x].shape());
  expect_tensor(in[upstream], "upstream", type, {shape[0], shape[1], shape[2], shape[3]});
  return {{type, in[x].shape()}};
}

void Pool2dBackward::reference(Inputs in, Outputs out) const {
  std::vector<double> sums(out[0].shape().count());
  for (int64_t i = 0; const double arriving : elements_of(in[upstream].tensor())) {
    const PooledWindow window(pool, in[x].tensor(), in[upstream].shape(), i++);
    for (const int64_t place : window.places) sums[place] += arriving / window.divisor;
  }
  set_elements(out[0], sums);
}

}  // namespace sprat::ops
