#pragma once

#include <string_view>

#include "sprat/models/config.h"
#include "sprat/models/spec.h"
#include "sprat/models/tensor_naming.h"

namespace sprat {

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
