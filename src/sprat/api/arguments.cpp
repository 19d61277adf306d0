#include "sprat/api/arguments.h"

#include "sprat/api/creation.h"
#include "sprat/api/math.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/operator.h"

namespace sprat {

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): they wrap their callers' parameters
const Tensor& checked(const Tensor& x) {
  if (!x.defined()) fail(Fault::argument, "expected a tensor, not an undefined one");
  register_builtins();
  return x;
}

const Tensor& checked_indices(const Tensor& x, std::string_view role) {
  if (checked(x).type() != DType::i32) {
    fail(Fault::argument, "{} should be i32, not {}; convert them first", role, Operand(x).text());
  }
  return x;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

Tensor as_f32(const Tensor& x) { return x.to(DType::f32); }

size_t dimension_of(const Tensor& x, int64_t dim) {
  const auto rank = static_cast<int64_t>(checked(x).shape().rank());
  if (dim < -rank || dim >= rank) {
    fail(Fault::argument, "{} has no dimension {}", x.shape().text(), dim);
  }
  return dim < 0 ? dim + rank : dim;
}

Tensor around(const Tensor& x, size_t dimension) {
  const auto sizes = x.shape().sizes();
  return x.reshape({Shape(sizes.first(dimension)).count(), sizes[dimension],
                    Shape(sizes.subspan(dimension + 1)).count()});
}

Tensor as_matrix(const Tensor& x) {
  if (!x.defined()) return x;
  const auto sizes = x.shape().sizes();
  if (sizes.empty()) return x.reshape({1, 1});
  return x.reshape({Shape(sizes.first(sizes.size() - 1)).count(), sizes.back()});
}

Tensor uniform_parameter(const Shape& shape, double bound) {
  return ((rand(shape) - 0.5) * (2 * bound)).requires_grad_();
}

}  // namespace sprat
