// The functions of sprat/sprat.h, on tensors that borrow arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "sprat/sprat.h"

namespace sprat::python {
namespace {

// Options cross as tuples, in the order of their structs' members.
using AttentionTuple =
    std::tuple<std::optional<float>, bool, Tensor, Tensor, Tensor, std::string_view>;
using FoldTuple = std::tuple<int64_t, int64_t, bool, std::optional<DType>, std::string_view>;
using GemmTuple = std::tuple<float, std::optional<float>, Tensor, Tensor, std::optional<DType>,
                             Tensor, std::string_view>;

template <class Options, class Tuple>
Options as(const Tuple& members) {
  return std::apply([](const auto&... each) { return Options{each...}; }, members);
}

Tensor multiply(const Tensor& a, const Tensor& b, const GemmTuple& options) {
  return gemm(a, b, as<GemmOptions>(options));
}

auto attend(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionTuple& options) {
  const auto [output, log_sum_exp] = attention(q, k, v, as<AttentionOptions>(options));
  return std::tuple(output, log_sum_exp);
}

auto attend_backward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& output,
                     const Tensor& log_sum_exp, const Tensor& gradient,
                     const AttentionTuple& options) {
  const auto [of_q, of_k, of_v] =
      attention_backward(q, k, v, {output, log_sum_exp}, gradient, as<AttentionOptions>(options));
  return std::tuple(of_q, of_k, of_v);
}

auto add_and_normalise(const Tensor& x, const Tensor& residual, const Tensor& weight, float epsilon,
                       std::string_view algorithm) {
  const auto [normalised, sum] = add_rms_norm(x, residual, weight, epsilon, algorithm);
  return std::tuple(normalised, sum);
}

Tensor cut_tiles(const Tensor& x, const FoldTuple& options) {
  return fold(x, as<FoldOptions>(options));
}

Tensor join_tiles(const Tensor& tiles, const Extents& shape, const FoldTuple& options) {
  return unfold(tiles, Shape(shape), as<FoldOptions>(options));
}

Tensor last_rows(const Tensor& tiles, const Extents& shape, const Tensor& lengths,
                 const FoldTuple& options) {
  return last_token(tiles, Shape(shape), lengths, as<FoldOptions>(options));
}

auto permute(const Tensor& x, const Tensor& experts, int64_t count, std::string_view algorithm) {
  const auto [rows, starts, places] = permute_to_experts(x, experts, count, algorithm);
  return std::tuple(rows, starts, places);
}

}  // namespace

void bind_operators(nb::module_& module) {
  module.def("to", to, WithoutGil())
      .def("copy", copy, WithoutGil())
      .def("add", add, WithoutGil())
      .def("gemm", multiply, WithoutGil())
      .def("attention", attend, WithoutGil())
      .def("attention_backward", attend_backward, WithoutGil())
      .def("rms_norm", rms_norm, WithoutGil())
      .def("add_rms_norm", add_and_normalise, WithoutGil())
      .def("fold", cut_tiles, WithoutGil())
      .def("unfold", join_tiles, WithoutGil())
      .def("last_token", last_rows, WithoutGil())
      .def("permute_to_experts", permute, WithoutGil())
      .def("unpermute_from_experts", unpermute_from_experts, WithoutGil());
}

}  // namespace sprat::python
