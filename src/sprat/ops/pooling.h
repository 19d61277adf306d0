// Pooling of images [items, channels, height, width], as PyTorch means it. They are f32 or f64,
// with any strides.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// How the windows lie along one axis.
struct Windows {
  int32_t size = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t padding = 0;  ///< on each side
  /// If not 0, the pooling is adaptive: so many windows cover the axis, and the rest is ignored.
  int32_t count = 0;
};

struct PoolSettings {
  enum class Kind { max, average };

  Kind kind = Kind::max;
  Windows down;
  Windows across;
  /// Keeps a last window that overhangs, unless it would start in the padding.
  bool ceil_mode = false;
  /// These two say what an average divides by: with padding or without, or else this if not 0.
  bool counts_padding = true;
  int32_t divisor = 0;

  /// The part of a window that lies within an axis.
  struct Span {
    int64_t first;
    int64_t count;
    int64_t step;
    int64_t counted;  ///< by an average
  };

  int64_t outputs(const Windows& windows, int64_t size) const;
  Span span(const Windows& windows, int64_t size, int64_t output) const;
  int64_t divisor_of(const Span& rows, const Span& columns) const {
    return divisor != 0 ? divisor : rows.counted * columns.counted;
  }

  /// Throws, in the name of `op`, if x cannot be pooled so.
  Shape result_shape(std::string_view op, const Shape& x) const;
  /// For Operator::settings(). The last is left at 0.
  Operator::Settings words() const;
};

/// The largest or the mean of each window. A NaN is the largest.
struct Pool2d final : Operator {
  static constexpr std::string_view id = "pool2d";
  enum Input { x, input_count };

  struct Options {
    /// As for Conv2d, and for the first output alone.
    bool channels_last = false;
    /// Asks a maximum for a second output of i32: row * width + column of the first largest, or of
    /// the last NaN.
    bool indices = false;
  };

  explicit Pool2d(const PoolSettings& how) : pool(how) {}
  Pool2d(const PoolSettings& how, const Options& more) : pool(how), options(more) {}

  PoolSettings pool;
  Options options;

  std::string_view name() const override { return id; }
  Settings settings() const override;
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// The gradient of x, contiguous, from `upstream`, that of Pool2d's result.
struct Pool2dBackward final : Operator {
  static constexpr std::string_view id = "pool2d_backward";
  enum Input { x, upstream, input_count };

  explicit Pool2dBackward(const PoolSettings& how) : pool(how) {}

  PoolSettings pool;

  std::string_view name() const override { return id; }
  Settings settings() const override { return pool.words(); }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
