// Convolution and pooling, in f32.
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/general.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/pooling.h"

namespace sprat::ops {
namespace {

Tensor rectified_in_steps(Rectifier rectifier, const Tensor& x) {
  using enum Binary::Function;
  if (rectifier == Rectifier::none) return x;
  if (rectifier == Rectifier::relu) return unary(Unary::Function::relu, x);
  const Tensor shifted = rectifier == Rectifier::relu6 ? x : binary(add, x, 3);
  Tensor ramp = binary(minimum, binary(maximum, shifted, 0), 6);
  if (rectifier == Rectifier::relu6) return ramp;
  return binary(divide, rectifier == Rectifier::hardswish ? binary(multiply, x, ramp) : ramp, 6);
}

Tensors compose_conv(const Operator& fused, Inputs in) {
  const auto& op = static_cast<const Conv2d&>(fused);
  const auto [rectifier, is_last, is_frozen] = op.options;
  const Operand& addend = in[Conv2d::addend];
  if (rectifier == Rectifier::none && !is_last && !is_frozen && !addend.present()) return {};
  Tensor sums = call(Conv2d(op.conv), {in[Conv2d::x], in[Conv2d::weight], in[Conv2d::bias], {}})[0];
  if (addend.present()) sums = added(sums, addend.tensor());
  const Tensor images = rectified_in_steps(rectifier, sums);
  return {is_last ? dense(channels_last(images)) : images};
}

Backward conv_rule(const Conv2d& op, Recording& made) {
  const Shape x = made.in[Conv2d::x].shape();
  const Shape weight = made.in[Conv2d::weight].shape();
  // Each factor is kept only for the gradient of the other.
  const Tensor for_x = made.needs(Conv2d::x) ? made.save(made.in[Conv2d::weight]) : Tensor();
  const Tensor for_weight = made.needs(Conv2d::weight) ? made.save(made.in[Conv2d::x]) : Tensor();
  return [=, conv = op.conv, for_bias = made.needs(Conv2d::bias)](const Tensors& arriving) {
    const Tensor& upstream = arriving[0];
    Tensors leaving(Conv2d::input_count);
    if (for_x.defined()) {
      leaving[Conv2d::x] = call(ConvInputGradient(conv, x[2], x[3]), {upstream, for_x})[0];
    }
    if (for_weight.defined()) {
      leaving[Conv2d::weight] =
          call(ConvWeightGradient(conv, weight[2], weight[3]), {upstream, for_weight})[0];
    }
    if (for_bias) {
      leaving[Conv2d::bias] = summed_to(upstream, {1, weight[0], 1, 1}).reshaped({weight[0]});
    }
    return leaving;
  };
}

Backward pool_rule(const Pool2d& op, Recording& made) {
  return [op, x = made.save(made.in[Pool2d::x])](const Tensors& arriving) {
    return call(Pool2dBackward(op.pool), {x, stored_images(arriving[0], op.options.channels_last)});
  };
}

}  // namespace

GradientRules image_rules() {
  GradientRule conv = rule_of<Conv2d, conv_rule>();
  conv.compose = compose_conv;
  return {conv, rule_of<Pool2d, pool_rule>()};
}

}  // namespace sprat::ops
