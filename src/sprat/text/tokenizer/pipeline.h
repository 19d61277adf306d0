#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sprat/text/tokenizer/added_tokens.h"
#include "sprat/text/tokenizer/decoders.h"
#include "sprat/text/tokenizer/normalizers.h"
#include "sprat/text/tokenizer/pair_layout.h"
#include "sprat/text/tokenizer/pre_tokenizers.h"
#include "sprat/text/tokenizer/vocabulary.h"
#include "sprat/text/tokenizer/word_model.h"

namespace sprat::tokenization {

/// A tokenizer as the steps that tokenizer.json names, in the order that text meets them. Every
/// kind of file is read into one of these.
struct Pipeline {
  Vocabulary vocabulary;
  /// Of two with the same content, the later holds.
  std::vector<AddedToken> added_tokens;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> pre_tokenizers;
  std::unique_ptr<const WordModel> model;
  std::vector<Token> before_text;
  std::vector<Token> after_text;
  PairLayout pair = bare_pair();
  std::vector<Decoder> decoders;

  std::optional<Token> bos;
  std::optional<Token> eos;
  /// What an empty text becomes, for a model that has nothing to start one with.
  std::optional<Token> for_empty_text;
  std::vector<Token> turn_ends;
  std::vector<std::string> warnings;
};

}  // namespace sprat::tokenization
