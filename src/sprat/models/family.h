#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "sprat/models/config.h"
#include "sprat/models/spec.h"

namespace sprat {

/// How a container names and arranges tensors, as differences from what WeightSource promises.
struct TensorNaming {
  /// Comes before every name but the output matrix's, if the file has it at all.
  std::string_view prefix;
  std::string_view layers = "layers.";
  /// From our name for a module, such as "mlp.up_proj", to the file's.
  std::vector<std::pair<std::string_view, std::string_view>> modules;
  /// The endings of stored tensors that are not parameters.
  std::vector<std::string_view> ignored;
  /// The layers' matrices are stored [in, out].
  bool transposed = false;
  /// The rows that RoPE turns are stored in adjacent pairs.
  bool paired_rows = false;
};

/// A kind of model. Each is one file in families/, and a line in family.cpp.
struct Family {
  /// config.json's `model_type`, and GGUF's architecture.
  std::string_view name;
  DecoderSpec (*describe)(const Config&);
  TensorNaming folder_naming;
  bool gguf_pairs_rows = false;
};

/// The family that a config's `model_type` names. Throws, listing the known ones, if none does.
const Family& find_family(const Config& config);

/// Throws if the family is unknown, or if the config asks for anything that is not implemented.
DecoderSpec describe_decoder(const Config& config);

/// For a family's description: the size of a head, checked against the heads' counts.
int64_t checked_head_size(const Config& config, int64_t width, int64_t heads, int64_t kv_heads);

}  // namespace sprat
