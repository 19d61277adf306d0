// The operators that plug-ins may compute. Their names, the order of their inputs and the names of
// their settings are a lasting interface, which docs/operators.md describes.
#pragma once

#include <variant>

#include "sprat/ops/operator.h"

namespace sprat {

struct NamedSetting {
  std::string_view name;
  std::variant<double, const char*> value;
};

using NamedSettings = std::vector<NamedSetting>;

struct PluginInterface {
  std::string_view op;
  NamedSettings (*settings)(const Operator&);
  /// Throws if an input holds an index that is out of range, which a plug-in may then trust.
  void (*check_indices)(Inputs) = nullptr;
  /// Whether a call asks for more than those settings say, so that no plug-in may have it.
  bool (*asks_more)(const Operator&, Inputs) = nullptr;
};

std::span<const PluginInterface> plugin_interfaces();

}  // namespace sprat
