// What running an old file and converting it both need to know of its tokens.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/io/gguf.h"
#include "sprat/io/old/vocabulary.h"
#include "sprat/text/tokenizer/bpe.h"

namespace sprat::tokenization {

/// In an old file's texts, names like "<s>" are plain text. A chat template is given these.
inline constexpr std::string_view old_bos_name = "<|sprat:bos|>";
inline constexpr std::string_view old_eos_name = "<|sprat:eos|>";

struct OldRoles {
  Token bos = 0;
  Token eos = 0;
  std::optional<Token> turn_end;
  /// The tokens that are cut out of a text whole.
  std::vector<Token> markers;
};

/// `file` is an old one, here and below.
OldRoles old_roles(const GgufFile& file);

/// Llama's scores. A file that has none has its tokens in their order.
std::vector<double> old_scores(const old::Vocabulary& vocabulary);

/// Falcon's merges, from the file or else from the tokenizer.json beside it. Those that need a name
/// that `names` lacks are left out.
MergeList old_merges(const GgufFile& file, const Vocabulary& names);

}  // namespace sprat::tokenization
