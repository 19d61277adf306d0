#pragma once

#include <string_view>

#include "sprat/models/spec.h"

namespace sprat {

/// Which parts of a model lie on a device. The rest lies on the CPU.
struct Placement {
  Device* device = &host();
  /// So many of the last layers lie there, with their caches. If any does, so does the output.
  int64_t layers = max_layers;
  /// The routed experts of those layers stay on the CPU all the same.
  bool cpu_experts = false;

  Device& of_output() const { return layers == 0 ? host() : *device; }
  /// Where tokens are looked up.
  Device& of_input(const DecoderSpec& spec) const { return is_split(spec) ? host() : of_output(); }
  /// The draft layer comes after the last.
  Device& of_layer(const DecoderSpec& spec, size_t index) const;
  /// For the name that a WeightSource is given.
  Device& of_tensor(const DecoderSpec& spec, std::string_view name) const;

  /// Whether a step passes between the CPU and a GPU.
  bool is_split(const DecoderSpec& spec) const;
};

}  // namespace sprat
