// Public, through sprat/sprat.h. Functions of tensors, with PyTorch's meanings and gradients.
//
// They take any type and strides, and compute in f32. Comparisons give masks: i8 tensors of 1 and
// 0. From i32 tensors and integers alone, +, -, *, maximum, minimum and where give i32, exactly, by
// way of the CPU. All other results are f32.
#pragma once

#include <concepts>

#include "sprat/tensor/tensor.h"

namespace sprat {

/// An argument that is a tensor or a number. Those of one call broadcast, as in NumPy.
class TensorOrNumber {
 public:
  TensorOrNumber(const Tensor& tensor) : tensor_(&tensor) {}
  TensorOrNumber(double number) : number_(number) {}
  template <std::integral Integer>
  TensorOrNumber(Integer number) : number_(static_cast<double>(number)), is_integer_(true) {}

 private:
  friend struct TermPair;

  const Tensor* tensor_ = nullptr;
  double number_ = 0;
  bool is_integer_ = false;
};

Tensor operator-(const Tensor& x);
Tensor operator+(TensorOrNumber a, TensorOrNumber b);
Tensor operator-(TensorOrNumber a, TensorOrNumber b);
Tensor operator*(TensorOrNumber a, TensorOrNumber b);
Tensor operator/(TensorOrNumber a, TensorOrNumber b);

Tensor operator<(TensorOrNumber a, TensorOrNumber b);
Tensor operator<=(TensorOrNumber a, TensorOrNumber b);
Tensor operator>(TensorOrNumber a, TensorOrNumber b);
Tensor operator>=(TensorOrNumber a, TensorOrNumber b);
Tensor operator==(TensorOrNumber a, TensorOrNumber b);
Tensor operator!=(TensorOrNumber a, TensorOrNumber b);

Tensor maximum(TensorOrNumber a, TensorOrNumber b);
Tensor minimum(TensorOrNumber a, TensorOrNumber b);
Tensor clamp(const Tensor& x, double least, double most);
/// a where the condition is not 0, and elsewhere b.
Tensor where(const Tensor& condition, TensorOrNumber a, TensorOrNumber b);

Tensor abs(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor pow(const Tensor& x, double exponent);
Tensor sin(const Tensor& x);
Tensor sqrt(const Tensor& x);

Tensor gelu(const Tensor& x);
/// GELU in its tanh approximation.
Tensor gelu_tanh(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor tanh(const Tensor& x);

Tensor softmax(const Tensor& x, int64_t dim);
Tensor log_softmax(const Tensor& x, int64_t dim);
Tensor logsumexp(const Tensor& x, int64_t dim, bool keepdim = false);

/// Leading dimensions broadcast, and either factor may be a vector.
Tensor matmul(const Tensor& a, const Tensor& b);

/// These keep a type that all their inputs share. cat() joins along a dimension, and stack() along
/// a new one.
Tensor cat(const std::vector<Tensor>& tensors, int64_t dim = 0);
Tensor stack(const std::vector<Tensor>& tensors, int64_t dim = 0);
/// For dim 1 of a matrix, result[i][j] = x[i][indices[i][j]], and so for the others. The i32
/// indices are read on the CPU.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& indices);
/// x, with slice i of `source` along a dimension added to its slice indices[i]. Those i32 may
/// repeat, and a negative one is skipped.
Tensor index_add(const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source);

}  // namespace sprat
