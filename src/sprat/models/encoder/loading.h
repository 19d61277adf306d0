// From a Checkpoint to an encoder.
#pragma once

#include "sprat/models/checkpoint.h"
#include "sprat/models/encoder/encoder.h"
#include "sprat/models/encoder/sentence_settings.h"

namespace sprat {

struct EncoderDescription {
  EncoderSpec spec;
  SentenceSettings settings;
};

/// Needs no weights. Throws if the model is no encoder that sprat can run.
EncoderDescription describe_encoder(const Checkpoint& checkpoint);
/// The same for a folder that has only its settings so far.
EncoderDescription describe_encoder_folder(const std::string& folder, const std::string& name);

struct LoadedEncoder {
  Encoder encoder;
  /// The CPU leaves the tables of embeddings in their file, so they count only as parameters.
  WeightSummary weights;
  /// What all of them would take on a GPU.
  int64_t gpu_bytes = 0;
};

/// `mix` is as for Checkpoint::load_decoder.
LoadedEncoder load_encoder(const Checkpoint& checkpoint, const EncoderSpec& spec, const Mix* mix,
                           Device& device);

/// Makes every check of load_encoder(), and says what it would take, without reading weights.
/// The encoder that it gives cannot be run.
LoadedEncoder check_encoder(const Checkpoint& checkpoint, const EncoderSpec& spec, const Mix* mix);

}  // namespace sprat
