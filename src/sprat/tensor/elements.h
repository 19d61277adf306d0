// Single elements of a host tensor, whatever its type and strides: slow, for references and tests.
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat {

/// Whether it is a type that is computed with as f32, which f64 is not.
constexpr bool is_float(DType type) {
  return type == DType::f32 || type == DType::f16 || type == DType::bf16;
}

/// The most negative finite value of a float type.
float lowest_value(DType type);

/// Where the element at `position`, counted in row-major order, lies after the first.
int64_t offset_of(const Tensor& tensor, int64_t position);

/// These take a position in row-major order, or an index for each dimension. Writing rounds to f32,
/// and then to the tensor's type, unless that is f64.
double element(const Tensor& tensor, int64_t position);
double element(const Tensor& tensor, std::initializer_list<int64_t> index);
void set_element(const Tensor& tensor, int64_t position, double value);
void set_element(const Tensor& tensor, std::initializer_list<int64_t> index, double value);

/// All of them, in row-major order.
std::vector<double> elements_of(const Tensor& tensor);
void set_elements(const Tensor& tensor, const std::vector<double>& values);

}  // namespace sprat
