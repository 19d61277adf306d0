#include "sprat/tensor/elements.h"

#include <limits>

#include "sprat/quant/float16.h"

namespace sprat {
namespace {

int64_t offset_of_index(const Tensor& tensor, std::initializer_list<int64_t> index) {
  int64_t offset = 0;
  for (size_t dimension = 0; const int64_t i : index) offset += i * tensor.stride(dimension++);
  return offset;
}

double read_at(const Tensor& tensor, int64_t offset) {
  switch (tensor.type()) {
    case DType::f16: return f16_to_float(tensor.data<uint16_t>()[offset]);
    case DType::bf16: return bf16_to_float(tensor.data<uint16_t>()[offset]);
    case DType::i32: return tensor.data<int32_t>()[offset];
    case DType::i8: return tensor.data<int8_t>()[offset];
    case DType::f64: return tensor.data<double>()[offset];
    default: return tensor.data<float>()[offset];
  }
}

void write_at(const Tensor& tensor, int64_t offset, double value) {
  const auto single = static_cast<float>(value);
  switch (tensor.type()) {
    case DType::f16: tensor.data<uint16_t>()[offset] = float_to_f16(single); break;
    case DType::bf16: tensor.data<uint16_t>()[offset] = float_to_bf16(single); break;
    case DType::i32: tensor.data<int32_t>()[offset] = static_cast<int32_t>(value); break;
    case DType::i8: tensor.data<int8_t>()[offset] = static_cast<int8_t>(value); break;
    case DType::f64: tensor.data<double>()[offset] = value; break;
    default: tensor.data<float>()[offset] = single;
  }
}

}  // namespace

float lowest_value(DType type) {
  if (type == DType::f16) return f16_to_float(0xFBFF);
  return type == DType::bf16 ? bf16_to_float(0xFF7F) : std::numeric_limits<float>::lowest();
}

int64_t offset_of(const Tensor& tensor, int64_t position) {
  if (tensor.contiguous()) return position;
  int64_t offset = 0;
  for (size_t i = tensor.shape().rank(); i-- > 0; position /= tensor.shape()[i]) {
    offset += position % tensor.shape()[i] * tensor.stride(i);
  }
  return offset;
}

double element(const Tensor& tensor, int64_t position) {
  return read_at(tensor, offset_of(tensor, position));
}

double element(const Tensor& tensor, std::initializer_list<int64_t> index) {
  return read_at(tensor, offset_of_index(tensor, index));
}

void set_element(const Tensor& tensor, int64_t position, double value) {
  write_at(tensor, offset_of(tensor, position), value);
}

void set_element(const Tensor& tensor, std::initializer_list<int64_t> index, double value) {
  write_at(tensor, offset_of_index(tensor, index), value);
}

std::vector<double> elements_of(const Tensor& tensor) {
  std::vector<double> all(tensor.shape().count());
  for (int64_t i = 0; double& value : all) value = element(tensor, i++);
  return all;
}

void set_elements(const Tensor& tensor, const std::vector<double>& values) {
  for (int64_t i = 0; const double value : values) set_element(tensor, i++, value);
}

}  // namespace sprat
