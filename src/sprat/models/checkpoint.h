#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/io/gguf.h"
#include "sprat/io/locate.h"
#include "sprat/models/decoder.h"
#include "sprat/models/family.h"
#include "sprat/models/load_options.h"
#include "sprat/models/stored_weights.h"
#include "sprat/text/chat_template.h"
#include "sprat/text/tokenizer.h"

namespace sprat {

struct LoadedDecoder {
  Decoder decoder;
  WeightSummary weights;
  bool mapped = false;
  WeightShares shares;
  /// They share their tensors with the decoder.
  std::vector<Adapter> adapters;
};

/// A model's files, a Hugging Face folder or GGUF, behind one face. Each part is read when it is
/// asked for, so a fault in one does not stop the use of the others.
class Checkpoint {
 public:
  /// If the location has only the headers of the weights, everything but load_decoder() works.
  explicit Checkpoint(ModelLocation location);

  const ModelLocation& location() const { return location_; }
  /// Null for a folder.
  const GgufFile* gguf() const { return gguf_ ? &*gguf_ : nullptr; }

  /// The name of the model's family, whether or not sprat knows it.
  std::string architecture() const;
  Config config() const;
  /// In the form of generation_config.json. Null if the model has none.
  Json generation_config() const;
  std::vector<StoredTensor> tensors() const;
  Tokenizer tokenizer() const;
  /// The model's own, if it has one. `replacement` names a Jinja file to use instead.
  std::optional<ChatTemplate> chat_template(const std::optional<std::string>& replacement) const;

  /// Every token that the config, the generation config or the tokenizer says ends a text.
  std::vector<Token> end_tokens(const Tokenizer& tokenizer) const;

  /// Float matrices of a folder are rounded to `mix`, unless that is null. A GGUF file is
  /// always used as stored.
  LoadedDecoder load_decoder(const Mix* mix, const LoadOptions& options = {}) const;

  /// `tensors` is what tensors() gave, and must outlive the result.
  StoredWeights open_weights(std::span<const StoredTensor> tensors,
                             StoredWeights::Options options) const;

 private:
  ModelLocation location_;
  std::optional<GgufFile> gguf_;
  mutable std::optional<Config> config_;  ///< once it has been read
};

/// Throws, calling the model `name`, if sprat cannot run what a folder's config.json describes.
void check_config(const std::string& folder, const std::string& name);
/// The same if a GGUF file's header is of a family that sprat lacks.
void check_gguf(const std::string& header, const std::string& name);

}  // namespace sprat
