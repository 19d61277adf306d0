#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sprat/models/encoder/loading.h"

namespace sprat {

/// What can be known of a model without its weights. A part that could not be read is empty, and
/// the reason is in `unsupported`.
struct Inspection {
  struct EndToken {
    Token id;
    std::string name;
  };

  struct Widening {
    double stored_bits;
    double held_bits;
  };

  std::string architecture;
  int64_t parameters = 0;
  /// How many tensors are stored in each type.
  std::map<std::string, int64_t> stored_types;
  /// The stored types that take more memory than the file, each with how it is held.
  std::map<std::string, Widening> widened_types;
  /// At most one of these two is there.
  std::optional<DecoderSpec> spec;
  std::optional<EncoderDescription> encoder;
  std::optional<WeightSummary> weights;
  std::vector<EndToken> end_tokens;
  bool has_chat_template = false;
  std::vector<std::string> unsupported;
};

/// `mix` is as for Checkpoint::load_decoder. An encoder is taken as it is stored.
Inspection inspect(const Checkpoint& checkpoint, const Mix* mix);

}  // namespace sprat
