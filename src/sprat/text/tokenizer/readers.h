// One reader for each kind of file that describes a tokenizer.
#pragma once

#include <string>
#include <string_view>

#include "sprat/base/json.h"
#include "sprat/text/tokenizer/bpe.h"
#include "sprat/text/tokenizer/pipeline.h"

namespace sprat {
class GgufFile;
}

namespace sprat::tokenization {

/// A Hugging Face folder, through whichever of the readers below fits it.
Pipeline read_folder(const std::string& folder);

Pipeline read_gguf(const GgufFile& file);
/// A file from before GGUF.
Pipeline read_old(const GgufFile& file);

/// What every TGPT model uses.
Pipeline tiny_gpt_pipeline();

/// The text of a tokenizer.json. `source` names it in errors.
Pipeline read_tokenizer_json(std::string_view text, const std::string& source);

/// An added token's content and flags, as tokenizer.json and tokenizer_config.json give them.
AddedToken read_added_token(const Json& entry);

/// A SentencePiece model. `scheme` applies if it asks for a space before the text.
Pipeline read_sentencepiece(const std::string& path, PrependScheme scheme);
/// The score of each of its tokens.
std::vector<float> read_sentencepiece_scores(const std::string& path);

MergeList read_merges_txt(const std::string& path);

}  // namespace sprat::tokenization
