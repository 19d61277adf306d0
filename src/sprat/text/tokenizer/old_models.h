// Two ways of encoding that only files from before GGUF call for. Both only approximate the BPE
// that their models were trained with.
#pragma once

#include <memory>
#include <vector>

#include "sprat/text/tokenizer/added_tokens.h"
#include "sprat/text/tokenizer/word_model.h"

namespace sprat::tokenization {

/// Takes the longest token that the rest of the word starts with. A character that starts none is
/// dropped.
std::unique_ptr<WordModel> longest_match(const Vocabulary& vocabulary);

/// Takes a whole text for its word. It cuts out the `markers`, splits what is left as Falcon's
/// first runtime did, and gives each part to `merging` in the byte alphabet.
std::unique_ptr<WordModel> old_falcon_words(std::vector<AddedToken> markers,
                                            std::unique_ptr<WordModel> merging);

}  // namespace sprat::tokenization
