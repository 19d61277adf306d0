#include "sprat/ops/plugins/plugin_call.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"

namespace sprat {

PluginCall::PluginCall(const std::string& who, const NamedSettings& settings, void* state,
                       Inputs in, Outputs out)
    : who_(who), settings_(settings), state_(state), in_(in) {
  for (const Operand& input : in) add(input, true);
  for (const Tensor& output : out) add(output, true);
}

PluginCall::PluginCall(const std::string& who, const NamedSettings& settings, void* state,
                       Inputs in, std::span<const TensorType> out)
    : who_(who), settings_(settings), state_(state), in_(in) {
  for (const Operand& input : in) add(input, false);
  for (const auto& [type, shape] : out) add(type, shape);
}

PluginCall::Described& PluginCall::add(DType type, const Shape& shape) {
  Described& added = described_.emplace_back();
  std::ranges::copy(shape.sizes(), added.shape.begin());
  const uint8_t code = type == DType::i32 || type == DType::i8 ? SPRAT_INT
                       : type == DType::bf16                   ? SPRAT_BFLOAT
                                                               : SPRAT_FLOAT;
  added.tensor = {.device = {1, 0},
                  .ndim = static_cast<int32_t>(shape.rank()),
                  .dtype = {code, static_cast<uint8_t>(8 * size_of(type)), 1},
                  .shape = added.shape.data()};
  tensors_.push_back(&added.tensor);
  return added;
}

void PluginCall::add(const Operand& operand, bool with_elements) {
  if (!operand.present()) return tensors_.push_back(nullptr);
  if (operand.is_weight()) {
    add(DType::f32, operand.shape()).tensor.dtype.code = SPRAT_WEIGHT;
    return;
  }
  const Tensor& tensor = operand.tensor();
  Described& added = add(tensor.type(), tensor.shape());
  if (!with_elements) return;
  for (size_t i = 0; i < tensor.shape().rank(); ++i) added.strides[i] = tensor.stride(i);
  added.tensor.data = tensor.data<void>();
  added.tensor.strides = added.strides.data();
}

std::optional<std::string> PluginCall::pass_to(const char* (*function)(const SpratCall*)) {
  const SpratCall call = {.host = &host,
                          .state = state_,
                          .inputs = tensors_.data(),
                          .outputs = tensors_.data() + in_.size(),
                          .input_count = static_cast<int32_t>(in_.size()),
                          .output_count = static_cast<int32_t>(tensors_.size() - in_.size()),
                          .internal = this};
  const char* message = function(&call);
  if (misuse_) fail(Fault::argument, "{} {}", who_, *misuse_);
  return message != nullptr ? message : task_failure_;
}

const char* PluginCall::keep(std::optional<std::string>& first, std::string message) {
  const std::lock_guard lock(mutex_);
  if (!first) first = std::move(message);
  return first->c_str();
}

template <class Value>
Value PluginCall::setting(const char* name, Value otherwise) {
  const std::string_view wanted = name != nullptr ? name : "";
  std::vector<std::string> known;
  for (const auto& [key, value] : settings_) {
    if (key == wanted && std::holds_alternative<Value>(value)) return std::get<Value>(value);
  }
  const auto kind = [](bool is_number) { return is_number ? "number" : "text"; };
  for (const auto& [key, value] : settings_) {
    known.push_back(formatted("the {} {}", kind(std::holds_alternative<double>(value)), key));
  }
  keep(misuse_, formatted("asked for the {} '{}', but its operator has {}",
                          kind(std::is_same_v<Value, double>), wanted, join(known, " and ")));
  return otherwise;
}

const Weight* PluginCall::weight_of(const SpratTensor* tensor) {
  for (size_t i = 0; i < in_.size(); ++i) {
    if (tensors_[i] == tensor && in_[i].is_weight()) return &in_[i].weight();
  }
  keep(misuse_, "took something for a weight that is not one of the call's");
  return nullptr;
}

// None of these throws on a wrong argument, since the caller is C.
const SpratHost PluginCall::host = {
    .number = [](const SpratCall* call,
                 const char* name) { return of(call).setting<double>(name, NAN); },
    .text = [](const SpratCall* call, const char* name) { return of(call).setting(name, ""); },
    .read_row =
        [](const SpratCall* call, const SpratTensor* tensor, int64_t row, float* values) {
          const Weight* weight = of(call).weight_of(tensor);
          if (weight == nullptr) return;
          if (row >= 0 && row < weight->rows()) return weight->read_row(row, values);
          of(call).keep(of(call).misuse_,
                        formatted("asked for row {} of a weight that has {}", row, weight->rows()));
        },
    .weight_id =
        [](const SpratCall* call, const SpratTensor* tensor) {
          const Weight* weight = of(call).weight_of(tensor);
          return weight != nullptr ? weight->id() : 0;
        },
    .parallel_for =
        [](const SpratCall* call, int64_t count, SpratTask task, void* context) {
          std::atomic<const char*> failure = nullptr;
          parallel_for(count, [&](int64_t index) {
            const char* message = task(context, index);
            if (message != nullptr) failure = of(call).keep(of(call).task_failure_, message);
          });
          return failure.load();
        },
    .thread_count = thread_count,
};

}  // namespace sprat
