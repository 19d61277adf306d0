// PEFT adapts the linear modules of transformers, and our layers hold their rows split and
// reordered. This is the one map between the two, and it serves in either direction.
#pragma once

#include "sprat/models/family.h"

namespace sprat {

/// What a layer gave WeightSource::lora_pairs().
struct AdaptableMatrix {
  std::string module;
  Rows rows;
  int64_t columns;
};

/// A linear module of transformers, whose pair is A [rank, inputs] and B [outputs, rank].
struct AdapterTarget {
  struct Part {
    AdaptableMatrix matrix;
    /// Row i of its B is row(i) of PEFT's.
    IndexMap row;
  };

  int64_t outputs = 0;
  int64_t inputs = 0;
  /// The parts share one A, whose column i is column(i) of PEFT's.
  IndexMap column;
  /// Together they have each row of B once.
  std::vector<Part> parts;
};

/// By their paths in a model for text alone, such as "transformer.h.0.attn.c_attn".
using AdapterTargets = std::map<std::string, AdapterTarget>;

/// `matrices` are those that the layers of `spec` offered, whichever container it was read from.
AdapterTargets adapter_targets(std::span<const AdaptableMatrix> matrices, const Family& family,
                               const DecoderSpec& spec);

/// The key of the target that a path means in a model that wraps the decoder, or has no head.
std::string target_path(std::string_view path, const Family& family);

/// PEFT's name for a tensor is this, a module's path, and one of the two endings.
inline constexpr std::string_view peft_prefix = "base_model.model.";
inline constexpr std::string_view peft_a_ending = ".lora_A.weight";
inline constexpr std::string_view peft_b_ending = ".lora_B.weight";

}  // namespace sprat
