#include "sprat/models/placement.h"

namespace sprat {

Device& Placement::of_layer(const DecoderSpec& spec, size_t index) const {
  return static_cast<int64_t>(index) < std::ssize(spec.layers) - layers ? host() : of_output();
}

Device& Placement::of_tensor(const DecoderSpec& spec, std::string_view name) const {
  if (const std::optional<size_t> index = layer_index(name)) {
    return cpu_experts && name.find(".experts.") != name.npos ? host() : of_layer(spec, *index);
  }
  const bool makes_output = name.starts_with("norm.") || name.starts_with("lm_head.") ||
                            (spec.tied && name == "embed_tokens.weight");
  return makes_output ? of_output() : of_input(spec);
}

bool Placement::is_split(const DecoderSpec& spec) const {
  return !of_output().is_host() &&
         (layers < std::ssize(spec.layers) || (cpu_experts && spec.find_experts() != nullptr));
}

}  // namespace sprat
