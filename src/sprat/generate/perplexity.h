// Scores a text as llama-perplexity does, so that the figures of the two can be compared.
#pragma once

#include <optional>
#include <vector>

#include "sprat/base/function_ref.h"
#include "sprat/models/decoder.h"
#include "sprat/text/tokenizer.h"

namespace sprat {

/// Each is read from an empty context.
using TextChunks = std::vector<std::vector<Token>>;

/// The first `most` whole chunks of `context` tokens. If the model starts texts with BOS, that
/// replaces the first token of each. Names of special tokens are plain text.
TextChunks cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, int64_t context,
                           int64_t most);

struct TextScore {
  struct Comparison {
    double perplexity;
    /// The mean, in nats, of the divergence from the reference's distribution.
    double kl_divergence;
    /// How often the two models' likeliest tokens are the same, from 0 to 1.
    double top_agreement;
  };

  int64_t scored_tokens = 0;
  double perplexity = 0;
  double standard_error = 0;
  std::optional<Comparison> reference;
};

/// Scores the predictions made in the second half of each chunk, which needs at least 3 tokens.
/// `reference` may be null; if not, it must have the same vocabulary, and has its family's cache.
TextScore score_chunks(const Decoder& decoder, std::optional<CacheType> cache_type,
                       const Decoder* reference, const TextChunks& chunks,
                       FunctionRef<void(int64_t chunks_done)> progress);

}  // namespace sprat
