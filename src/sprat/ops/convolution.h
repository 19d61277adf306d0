// Convolution of images, as torch.nn.Conv2d means it. With a height of 1 it is Conv1d, and with
// padding only before, it is causal.
#pragma once

#include "sprat/ops/images.h"
#include "sprat/ops/operator.h"
#include "sprat/ops/rectifier.h"

namespace sprat::ops {

enum class PaddingMode { zeros, reflect, replicate, circular };

/// How a window moves along one axis of an image.
struct Sliding {
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t before = 0;  ///< these two are the padding
  int32_t after = 0;
};

/// One axis of a call.
struct ConvAxis : Sliding {
  PaddingMode mode;
  int64_t size;
  int64_t taps;

  int64_t padded_size() const { return before + size + after; }
  int64_t span() const { return (taps - 1) * dilation + 1; }
  int64_t outputs() const { return (padded_size() - span()) / stride + 1; }
  /// What a place of the padded axis shows: an index of the input, or -1 for a zero. So does any
  /// place beyond it.
  int64_t source(int64_t place) const {
    return place >= before && place < before + size ? place - before : source_of_padding(place);
  }
  int64_t source(int64_t output, int64_t tap) const {
    return source(output * stride + tap * dilation);
  }
  int64_t source_of_padding(int64_t place) const;
};

/// All the sizes of a call.
struct ConvShape {
  int64_t items;
  int64_t channels;
  int64_t filters;
  int64_t groups;
  ConvAxis down;
  ConvAxis across;

  int64_t group_channels() const { return channels / groups; }
  int64_t group_filters() const { return filters / groups; }
  int64_t taps() const { return down.taps * across.taps; }
  int64_t pixels() const { return down.outputs() * across.outputs(); }  ///< of one result
};

/// What a convolution and its gradients share.
struct ConvSettings {
  Sliding down;
  Sliding across;
  int32_t groups = 1;
  PaddingMode padding_mode = PaddingMode::zeros;

  /// For x [items, channels, height, width] and a weight [filters, channels / groups, rows,
  /// columns]. Throws, in the name of `op`, if they do not fit.
  ConvShape shape(std::string_view op, const Shape& x, const Shape& weight) const;
  /// For Operator::settings(). The last three are left at 0.
  Operator::Settings words() const;
};

/// rectifier(x ⋆ weight + bias + addend), as [items, filters, height, width]. The bias [filters]
/// and the addend, which has that shape, are optional. All are f32, or all are f64, with any
/// strides.
struct Conv2d final : Operator {
  static constexpr std::string_view id = "conv2d";
  enum Input { x, weight, bias, addend, input_count };

  struct Options {
    Rectifier rectifier = Rectifier::none;
    /// See images.h.
    bool channels_last = false;
    /// Promises that the weight never changes, so that an algorithm may keep it in its own layout
    /// for as long as it lives. A borrowed weight is never kept.
    bool frozen = false;
  };

  explicit Conv2d(const ConvSettings& how) : conv(how) {}
  Conv2d(const ConvSettings& how, const Options& more) : conv(how), options(more) {}

  ConvSettings conv;
  Options options;

  std::string_view name() const override { return id; }
  Settings settings() const override;
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  ConvShape shape(Inputs in) const { return conv.shape(id, in[x].shape(), in[weight].shape()); }
  Tensor images(Outputs out) const { return stored_images(out[0], options.channels_last); }
};

/// Visits each product of a convolution, with the places of its sum and its two factors in
/// row-major order.
void for_each_product(const ConvShape& shape,
                      FunctionRef<void(int64_t result, int64_t x, int64_t weight)> visit);

}  // namespace sprat::ops
