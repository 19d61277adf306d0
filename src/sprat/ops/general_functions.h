// What ops::Unary and ops::Binary can compute. Kernels include this, so it holds nothing else.
#pragma once

namespace sprat::ops {

enum class UnaryFunction { abs, cos, exp, log, power, relu, sin, sqrt };

enum class BinaryFunction {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  less,
  less_equal,
  equal,
  not_equal,
  keep,  ///< a where b is not 0, and elsewhere 0, even if a is not finite
};

}  // namespace sprat::ops
