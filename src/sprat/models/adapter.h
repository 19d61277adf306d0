#pragma once

#include "sprat/models/adapter_targets.h"
#include "sprat/models/placement.h"

namespace sprat {

/// A LoRA adapter, as the pairs that a model's layers take. The layers share these very tensors.
class Adapter {
 public:
  /// Adds a target's pair, given in PEFT's order: A [rank, inputs] and B [outputs, rank].
  void add(const std::string& path, const AdapterTarget& target, const TensorView& a,
           const TensorView& b, float scale);

  const AdapterTargets& targets() const { return targets_; }
  /// Of one of those: its A, and then the B of each of its parts.
  std::vector<Tensor> tensors(const std::string& path) const;
  /// What add() would be given for the values that those have now, on the CPU.
  LoraPair in_peft_order(const std::string& path) const;

  /// Moves each pair to where its matrix lies.
  void place(const Placement& placement, const DecoderSpec& spec);

  /// For what a layer gave WeightSource::lora_pairs(). Undefined if the adapter leaves it alone.
  LoraPair pair(const std::string& module, const Rows& rows) const;
  bool adapts(const std::string& module) const { return parts_.contains(module); }

  /// What the pairs take that a placement puts on the CPU, or on a GPU.
  int64_t bytes(const Placement& placement, const DecoderSpec& spec, bool on_host) const;

  /// A tensor that layers ask for by `name`, with the adapter added to it in f32. Nothing if the
  /// adapter leaves it alone. The pairs must be on the CPU.
  std::optional<TensorView> merged(const std::string& name, const TensorView& weight) const;

 private:
  struct Part {
    Rows rows;
    LoraPair pair;
  };

  TensorView merged_rows(const std::string& module, const Rows& rows,
                         const TensorView& weight) const;

  AdapterTargets targets_;
  /// By our name for the module.
  std::map<std::string, std::vector<Part>> parts_;
};

}  // namespace sprat
