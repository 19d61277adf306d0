#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "sprat/ops/plugins/interfaces.h"
#include "sprat/plugin.h"

namespace sprat {

/// One call as a plug-in sees it, and the host's side of what the plug-in may ask meanwhile.
class PluginCall {
 public:
  /// `who` names the algorithm in errors. Everything given must outlive the call.
  PluginCall(const std::string& who, const NamedSettings& settings, void* state, Inputs in,
             Outputs out);
  /// With types alone, for asking whether it would run.
  PluginCall(const std::string& who, const NamedSettings& settings, void* state, Inputs in,
             std::span<const TensorType> out);

  /// Returns the function's message. Throws if it asked the host for something impossible.
  std::optional<std::string> pass_to(const char* (*function)(const SpratCall*));

 private:
  struct Described {
    SpratTensor tensor;
    std::array<int64_t, Shape::max_rank> shape;
    std::array<int64_t, Shape::max_rank> strides;
  };

  static const SpratHost host;
  static PluginCall& of(const SpratCall* call) { return *static_cast<PluginCall*>(call->internal); }

  Described& add(DType type, const Shape& shape);
  void add(const Operand& operand, bool with_elements);

  template <class Value>
  Value setting(const char* name, Value otherwise);
  const Weight* weight_of(const SpratTensor* tensor);
  /// Keeps the first message of a kind, and returns it.
  const char* keep(std::optional<std::string>& first, std::string message);

  const std::string& who_;
  const NamedSettings& settings_;
  void* state_;
  Inputs in_;
  std::deque<Described> described_;
  std::vector<const SpratTensor*> tensors_;
  std::mutex mutex_;
  std::optional<std::string> misuse_;
  std::optional<std::string> task_failure_;
};

}  // namespace sprat
