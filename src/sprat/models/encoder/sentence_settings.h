// What sentence-transformers does before and after an encoder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sprat/models/encoder/pooling.h"
#include "sprat/models/encoder/spec.h"

namespace sprat {

struct SentenceSettings {
  /// Goes before every text, or before the first of a pair.
  std::string prompt;
  bool lowers = false;
  /// The most tokens, special ones included. Never more than the encoder's context.
  int64_t limit = 0;
  /// A text that is cut loses its start, and not its end.
  bool cuts_start = false;

  /// The results are joined in this order, then normalised, then cut to `dimensions`.
  std::vector<Pooling> poolings = {Pooling::mean};
  bool normalises = false;
  int64_t dimensions = 0;

  /// A cross-encoder's score is the sigmoid of its logit, and not the logit.
  bool sigmoid = true;
};

/// What a folder does not say is as in that library. Throws, naming it, on a module or a setting
/// that would change the result and is not applied.
SentenceSettings read_sentence_settings(const std::string& folder, const Config& config,
                                        const EncoderSpec& spec);

/// GGUF keeps only the pooling. Vectors are normalised, as llama.cpp's are by default.
SentenceSettings read_sentence_settings(const GgufFile& file, const EncoderSpec& spec);

}  // namespace sprat
