#include <algorithm>
#include <cstring>

#include "sprat/api/module.h"
#include "sprat/base/error.h"
#include "sprat/io/safetensors.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/ops/no_grad.h"
#include "sprat/tensor/elements.h"

namespace sprat {
namespace {

template <class Wide>
Tensor narrowed_to_32_bits(const StoredTensor& stored) {
  Tensor tensor(std::is_integral_v<Wide> ? DType::i32 : DType::f32, Shape(stored.shape));
  for (int64_t i = 0; i < tensor.shape().count(); ++i) {
    Wide value = 0;
    std::memcpy(&value, stored.bytes.data() + i * sizeof value, sizeof value);
    if (std::is_integral_v<Wide> && (value < INT32_MIN || value > INT32_MAX)) {
      fail(Fault::unsupported, "{}: '{}' holds {}, which does not fit in i32", stored.file->path(),
           stored.name, value);
    }
    set_element(tensor, i, static_cast<double>(value));
  }
  return tensor;
}

Tensor tensor_from(const StoredTensor& stored) {
  if (stored.type == "i64") return narrowed_to_32_bits<int64_t>(stored);
  if (stored.type == "f64") return narrowed_to_32_bits<double>(stored);
  for (const DType type : {DType::f32, DType::f16, DType::bf16, DType::i32, DType::i8}) {
    if (name_of(type) != (stored.type == "bool" ? "i8" : stored.type)) continue;
    Tensor tensor(type, Shape(stored.shape));
    std::ranges::copy(stored.bytes, tensor.data<std::byte>());
    return tensor;
  }
  fail(Fault::unsupported, "{}: '{}' is {}, which no tensor can hold", stored.file->path(),
       stored.name, stored.type);
}

}  // namespace

void save_file(const StateDict& tensors, const std::string& path) {
  const NoGrad paused;
  StateDict dense = tensors;
  for (auto& [name, tensor] : dense) tensor = tensor.reshape(tensor.shape());
  write_safetensors(path, dense, {{"format", "pt"}});
}

StateDict load_file(const std::string& path) {
  StateDict tensors;
  for (const StoredTensor& stored : read_safetensors(path)) {
    tensors[stored.name] = tensor_from(stored);
  }
  return tensors;
}

}  // namespace sprat
