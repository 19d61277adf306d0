// The functions of sprat/sprat.h behind one C function, for support/operators.py.
#include <algorithm>

#include "sprat/base/json.h"
#include "sprat/sprat.h"

namespace sprat {
namespace {

struct Array {
  void* elements;
  int64_t type;  // -1 if absent
  int64_t rank;
  int64_t sizes[Shape::max_rank];
  int64_t strides[Shape::max_rank];
};

Tensor borrowed(const Array& array) {
  if (array.type < 0) return {};
  return Tensor::borrow(array.elements, static_cast<DType>(array.type),
                        Shape(std::span(array.sizes, array.rank)),
                        {array.strides, array.strides + array.rank});
}

Array described(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  Array array = {tensor.data<void>(), static_cast<int>(tensor.type()), std::ssize(shape.sizes())};
  for (size_t i = 0; i < shape.rank(); ++i) {
    array.sizes[i] = shape[i];
    array.strides[i] = tensor.stride(i);
  }
  return array;
}

std::vector<Tensor> call_named(const Json& request, const std::vector<Tensor>& in) {
  const std::string name = request["function"].text();
  const std::string algorithm = request["algorithm"].text_or("");
  const auto number = [&](std::string_view key, double fallback) {
    return static_cast<float>(request[key].number_or(fallback));
  };
  std::optional<DType> type;
  if (request["type"].present()) type = static_cast<DType>(request["type"].integer());
  if (request["threads"].present())
    set_thread_count(static_cast<int>(request["threads"].integer()));

  if (name == "to") return {to(in[0], type.value_or(in[0].type()), algorithm)};
  if (name == "add") return {add(in[0], in[1], algorithm)};
  if (name == "gemm") {
    const auto beta = request["beta"].present() ? std::optional(number("beta", 0)) : std::nullopt;
    return {gemm(in[0], in[1], {number("alpha", 1), beta, in[2], in[3], type, in[4], algorithm})};
  }
  if (name == "attention") {
    AttentionOptions options = {{},       request["causal"].boolean_or(false), in[3], in[4], in[5],
                                algorithm};
    if (request["scale"].present()) options.scale = number("scale", 1);
    const AttentionResult result = attention(in[0], in[1], in[2], options);
    if (!in[6].defined()) return {result.output, result.log_sum_exp};
    const auto [q, k, v] = attention_backward(in[0], in[1], in[2], result, in[6], options);
    return {result.output, result.log_sum_exp, q, k, v};
  }
  if (name == "rms_norm") return {rms_norm(in[0], in[1], number("epsilon", 1e-6), algorithm)};
  if (name == "add_rms_norm") {
    const auto [normalised, sum] =
        add_rms_norm(in[0], in[1], in[2], number("epsilon", 1e-6), algorithm);
    return {normalised, sum};
  }
  if (name == "permute") {
    const auto [rows, starts, places] =
        permute_to_experts(in[0], in[1], request["experts"].integer(), algorithm);
    return {rows, starts, places};
  }
  if (name == "unpermute") return {unpermute_from_experts(in[0], in[1], in[2], algorithm)};

  const FoldOptions options = {request["bands"].integer(), request["slices"].integer(),
                               request["segmented"].boolean_or(false), type, algorithm};
  if (name == "fold") return {fold(in[0], options)};
  std::vector<int64_t> sizes;
  for (const Json& size : request["shape"].items()) sizes.push_back(size.integer());
  if (name == "unfold") return {unfold(in[0], Shape(sizes), options)};
  return {last_token(in[0], Shape(sizes), in[1], options)};
}

}  // namespace

// Replaces the `count` inputs in `arrays` with the outputs, which live until the next call. Returns
// null, or an error's message.
extern "C" const char* call_public(const char* request, Array* arrays, int64_t count) {
  static std::vector<Tensor> out;
  static std::string message;
  try {
    std::vector<Tensor> in(count);
    std::transform(arrays, arrays + count, in.begin(), borrowed);
    out.clear();
    out = call_named(Json::parse(request, "the request"), in);
    std::fill(std::ranges::transform(out, arrays, described).out, arrays + count,
              Array{.type = -1});
    return nullptr;
  } catch (const Error& error) {
    return (message = error.what()).c_str();
  }
}

}  // namespace sprat
