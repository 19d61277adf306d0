// What the CPU's algorithms of Conv2d share: its filters in strips, and where its results go.
#pragma once

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/images/layouts.h"
#include "sprat/base/function_ref.h"
#include "sprat/base/sizes.h"

namespace sprat::cpu {

/// Some consecutive filters of one group, from the start of a strip, and some consecutive pixels,
/// counted through all items.
struct ConvBlock {
  int64_t first_pixel;
  int64_t pixels;
  int64_t group;
  int64_t first_filter;  ///< within the group
  int64_t filters;
};

/// One call, for T of float or double. Results are made interleaved, and finish() reorders them if
/// the call asked for that.
template <class T>
class ConvCall {
 public:
  ConvCall(const InstructionSet& set, const ops::Conv2d& op, Inputs in, Outputs out);

  /// What `make` gives, kept under that name if the weight is frozen.
  Tensor filters_as(std::string_view layout, FunctionRef<Tensor()> make) const;
  /// Room for `count` elements of what `make` gives.
  Tensor new_filters(int64_t count) const;

  int64_t group_strips() const { return ceil_div(shape.group_filters(), kernels.strip_width); }
  /// Writes one strip, counted through all groups, with zeros after a group's last filter.
  void pack_strip(int64_t strip, T* target) const;
  /// All of them, or none if it is better to pack each just before it is used.
  Tensor strips() const;

  /// Divides the work among threads. A block has a multiple of `unit` pixels, and no more than stay
  /// in cache if each takes `pixel_elements`.
  void for_each_block(int64_t unit, int64_t pixel_elements,
                      FunctionRef<void(const ConvBlock&)> task) const;
  /// Gives `multiply` all pixels of a block, with each of its filters once.
  void for_each_product(const Tensor& strips, const ConvBlock& block,
                        FunctionRef<void(FilterProduct<T>)> multiply) const;

  PixelTargets<T> targets(int64_t pixel, int64_t filter) const {
    return targets_.from(pixel, filter);
  }
  void finish() const { result_.finish(); }

  const InstructionSet& set;
  const WideKernels<T>& kernels;
  const ops::ConvShape shape;
  const Tensor& x;
  const Tensor& weight;

 private:
  int64_t strip_size() const { return shape.taps() * shape.group_channels() * kernels.strip_width; }
  // With few pixels, a trip of all the strips through memory would cost as much as the product.
  bool packs_late() const {
    return !frozen_ && shape.items * shape.pixels() <= 256 && shape.filters >= 256;
  }

  bool frozen_;
  InterleavedResult result_;
  Tensor addend_;
  std::vector<T> bias_;
  PixelTargets<T> targets_;
};

/// Describes the algorithm that calls `run(call)` with a ConvCall of the inputs' type.
template <class Run>
Algorithm conv_algorithm(const InstructionSet& set, std::string_view name, Run run) {
  return make_algorithm<ops::Conv2d>(name, numerics_of(set),
                                     [set, run](const ops::Conv2d& op, Inputs in, Outputs out) {
                                       const auto compute = [&](const auto& call) {
                                         run(call);
                                         call.finish();
                                       };
                                       if (out[0].shape().count() == 0) return;
                                       if (out[0].type() == DType::f32)
                                         return compute(ConvCall<float>(set, op, in, out));
                                       compute(ConvCall<double>(set, op, in, out));
                                     });
}

/// For an Algorithm's `objection` and `suits`.
inline ops::ConvShape conv_shape_of(const Operator& op, Inputs in) {
  return static_cast<const ops::Conv2d&>(op).shape(in);
}

}  // namespace sprat::cpu
