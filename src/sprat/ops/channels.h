// What lies between the convolutions of a network. Images are as in images.h, and f32 or f64.
#pragma once

#include "sprat/ops/operator.h"
#include "sprat/ops/rectifier.h"

namespace sprat::ops {

/// rectifier(x * scale + shift + addend): a batch norm, a gate on each channel, a residual sum or
/// an activation. All but x are optional. The scale and the shift are [items or 1, channels].
struct ScaleChannels final : Operator {
  static constexpr std::string_view id = "scale_channels";
  enum Input { x, scale, shift, addend, input_count };

  explicit ScaleChannels(Rectifier applied = Rectifier::none, bool is_channels_last = false)
      : rectifier(applied), channels_last(is_channels_last) {}

  Rectifier rectifier;
  bool channels_last;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(rectifier), channels_last}; }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// The channels of one or more images in turn. With one, it only changes their layout.
struct JoinChannels final : Operator {
  static constexpr std::string_view id = "join_channels";

  explicit JoinChannels(bool is_channels_last = false) : channels_last(is_channels_last) {}

  bool channels_last;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {channels_last}; }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// Where each input goes in the output.
  std::vector<Tensor> parts(Inputs in, Outputs out) const;
};

}  // namespace sprat::ops
