// Tensors and their functions. Arrays come and go by DLPack, where a mask is booleans.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/gradients/history.h"
#include "sprat/sprat.h"

namespace sprat::python {
namespace {

using Array = nb::ndarray<nb::ro>;

nb::dlpack::dtype dlpack_type(DType type) {
  using enum nb::dlpack::dtype_code;
  const auto code = type == DType::i8     ? Bool
                    : type == DType::i32  ? Int
                    : type == DType::bf16 ? Bfloat
                                          : Float;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(type)), 1};
}

Device& device_of(const Array& array) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return host();
    case nb::device::cuda::value: return open_device(formatted("cuda:{}", array.device_id()));
    case nb::device::rocm::value: return open_device(formatted("rocm:{}", array.device_id()));
    default: fail(Fault::unsupported, "expected an array on the CPU, or on a CUDA or ROCm device");
  }
}

// It keeps the array alive.
Tensor borrowed(const Array& array) {
  for (const DType type :
       {DType::f32, DType::f16, DType::bf16, DType::i32, DType::i8, DType::f64}) {
    if (dlpack_type(type) != array.dtype()) continue;
    return Tensor::borrow(array.data(), type, Shape(std::span(array.shape_ptr(), array.ndim())),
                          {array.stride_ptr(), array.stride_ptr() + array.ndim()}, device_of(array))
        .owned_by(std::make_shared<Array>(array));
  }
  fail(Fault::argument, "expected an array of float32, float16, bfloat16, int32 or bool");
}

template <class... Library>
nb::ndarray<Library...> shared_array(const Tensor& tensor, int device_type, int device_index) {
  const auto sizes = tensor.shape().sizes();
  const std::vector<size_t> shape(sizes.begin(), sizes.end());
  Extents strides(shape.size());
  for (size_t i = 0; i < strides.size(); ++i) strides[i] = tensor.stride(i);
  return {tensor.data<void>(), shape.size(),
          shape.data(),        owning(std::make_unique<Tensor>(tensor)),
          strides.data(),      dlpack_type(tensor.type()),
          device_type,         device_index};
}

template <class Library>
nb::ndarray<Library> exported(const Tensor& tensor) {
  if (tensor.device_name() != "cpu") {
    fail(Fault::argument, "the tensor is on {}; move it to the CPU first", tensor.device_name());
  }
  return shared_array<Library>(tensor, nb::device::cpu::value, 0);
}

// A bare DLPack capsule, of a tensor that lies wherever `borrowed` can take one from.
nb::ndarray<> dlpack_capsule(const Tensor& tensor) {
  const Device& device = tensor.device();
  if (device.is_host()) return shared_array<>(tensor, nb::device::cpu::value, 0);
  const auto& siblings = survey(device.kind()).devices;
  const bool is_cuda = device.kind() == DeviceKind::cuda;
  return shared_array<>(tensor, is_cuda ? nb::device::cuda::value : nb::device::rocm::value,
                        static_cast<int>(std::ranges::find(siblings, &device) - siblings.begin()));
}

using Term = std::variant<Tensor, int64_t, double>;

TensorOrNumber as_argument(const Term& term) {
  return std::visit([](const auto& value) { return TensorOrNumber(value); }, term);
}

template <Tensor (*Function)(TensorOrNumber, TensorOrNumber)>
Tensor of_terms(const Term& a, const Term& b) {
  return Function(as_argument(a), as_argument(b));
}

void bind_tensor_class(nb::module_& module) {
  using Along = Tensor (Tensor::*)(int64_t, bool) const;
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<>())
      .def_prop_ro("defined", &Tensor::defined)
      .def_prop_ro("dtype", &Tensor::type)
      .def_prop_ro("device", &Tensor::device_name)
      .def_prop_ro("shape",
                   [](const Tensor& x) {
                     return Extents(x.shape().sizes().begin(), x.shape().sizes().end());
                   })
      .def_prop_ro("requires_grad", &Tensor::requires_grad)
      .def_prop_ro("is_leaf", History::is_leaf)
      .def("exported", exported<nb::array_api>)
      .def("capsule", dlpack_capsule)
      .def("numpy", exported<nb::numpy>)
      .def("size", &Tensor::size)
      .def("item", &Tensor::item)
      .def("to_type", nb::overload_cast<DType>(&Tensor::to, nb::const_))
      .def("to_device", nb::overload_cast<std::string_view>(&Tensor::to, nb::const_))
      .def("clone", &Tensor::clone)
      .def("reshape", [](const Tensor& x, const Extents& sizes) { return x.reshape(sizes); })
      .def("expand", [](const Tensor& x, const Extents& sizes) { return x.expanded(Shape(sizes)); })
      .def("flatten", &Tensor::flatten)
      .def("transpose", &Tensor::transpose)
      .def("permute", &Tensor::permute)
      .def("unsqueeze", &Tensor::unsqueeze)
      .def("squeeze", &Tensor::squeeze)
      .def("select", &Tensor::select)
      .def("slice", &Tensor::slice)
      .def("take", [](const Tensor& x, const Tensor& indices) { return x[indices]; })
      .def("sum", Along{&Tensor::sum})
      .def("mean", Along{&Tensor::mean})
      .def("max", Along{&Tensor::max})
      .def("min", Along{&Tensor::min})
      .def("argmax", &Tensor::argmax)
      .def("requires_grad_", &Tensor::requires_grad_)
      .def("detach", &Tensor::detach)
      .def("backward", nb::overload_cast<const Tensor&, bool>(&Tensor::backward, nb::const_))
      .def("grad", &Tensor::grad)
      .def("set_grad", &Tensor::set_grad);
}

void bind_tensor_functions(nb::module_& module) {
  const std::pair<const char*, nn::ActivationFunction> of_one[] = {
      {"abs", abs},   {"cos", cos},         {"exp", exp},   {"log", log},
      {"sin", sin},   {"sqrt", sqrt},       {"gelu", gelu}, {"gelu_tanh", gelu_tanh},
      {"relu", relu}, {"sigmoid", sigmoid}, {"silu", silu}, {"tanh", tanh}};
  for (const auto& [name, function] : of_one) module.def(name, function);
  module.def("plus", of_terms<operator+ >)
      .def("minus", of_terms<operator- >)
      .def("times", of_terms<operator*>)
      .def("over", of_terms<operator/ >)
      .def("less", of_terms<(operator<)>)
      .def("less_equal", of_terms<(operator<=)>)
      .def("equal", of_terms<(operator==)>)
      .def("not_equal", of_terms<(operator!=)>)
      .def("maximum", of_terms<maximum>)
      .def("minimum", of_terms<minimum>)
      .def("where", [](const Tensor& condition, const Term& a,
                       const Term& b) { return where(condition, as_argument(a), as_argument(b)); })
      .def("clamp", clamp)
      .def("pow", pow)
      .def("softmax", softmax)
      .def("log_softmax", log_softmax)
      .def("logsumexp", logsumexp)
      .def("matmul", matmul)
      .def("cat", cat)
      .def("stack", stack)
      .def("gather", gather)
      .def("index_add", index_add);
}

void bind_creation(nb::module_& module) {
  module.def("borrowed", borrowed, nb::arg().noconvert())
      .def("eye", eye)
      .def("arange", nb::overload_cast<int64_t, int64_t, int64_t>(arange))
      .def("linspace", linspace)
      .def("manual_seed", manual_seed)
      .def("rand", [](const Extents& sizes) { return rand(Shape(sizes)); })
      .def("randn", [](const Extents& sizes) { return randn(Shape(sizes)); })
      .def("randint", [](int64_t low, int64_t high,
                         const Extents& sizes) { return randint(low, high, Shape(sizes)); })
      .def("randperm", randperm)
      .def("save_file", save_file)
      .def("load_file", load_file);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("float32", DType::f32)
      .value("float16", DType::f16)
      .value("bfloat16", DType::bf16)
      .value("int32", DType::i32)
      .value("bool", DType::i8);
  bind_tensor_class(module);
  bind_tensor_functions(module);
  bind_creation(module);
  // It ends when it is told to, and not when Python collects it.
  struct Pause {
    std::optional<NoGrad> held{std::in_place};
  };
  nb::class_<Pause>(module, "NoGrad").def(nb::init<>()).def("end", [](Pause& pause) {
    pause.held.reset();
  });
}

}  // namespace sprat::python
