// An encoder as data: BERT, and the families that differ from it only in these fields.
#pragma once

#include <optional>
#include <string>

#include "sprat/models/config.h"
#include "sprat/nn/mlp.h"
#include "sprat/nn/norm.h"

namespace sprat {

class GgufFile;

struct EncoderSpec {
  int64_t vocabulary = 0;
  int64_t token_types = 0;
  int64_t width = 0;
  int64_t layers = 0;
  int64_t heads = 0;
  nn::MlpSpec mlp;
  nn::NormSpec norm;
  /// The rows of the table of positions.
  int64_t positions = 0;
  /// RoBERTa gives this token the position of its id, and counts the others from the next.
  std::optional<int64_t> padding_token;
  /// How many scores a head gives for a whole sequence. 0 if there is no such head.
  int64_t labels = 0;

  int64_t first_position() const { return padding_token ? *padding_token + 1 : 0; }
  /// The longest sequence.
  int64_t context() const { return positions - first_position(); }
};

/// Whether config.json's `model_type`, or a GGUF architecture, names an encoder that sprat runs.
bool is_encoder_family(std::string_view family);
/// Throws, calling the model `source`, unless it does.
void expect_encoder_family(std::string_view family, const std::string& source);

/// Each throws if the model is no encoder, or asks for anything that is not implemented.
EncoderSpec describe_encoder(const Config& config);
EncoderSpec describe_encoder(const GgufFile& file, const std::string& source);

}  // namespace sprat
