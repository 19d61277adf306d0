// WordPiece: a word is cut, from its start, into the longest tokens that fit. Also the steps that
// BERT takes before that, which only tokenizer.json spells out.
#pragma once

#include "sprat/text/tokenizer/pipeline.h"

namespace sprat::tokenization {

struct WordPieceOptions {
  /// Stands for a whole word that cannot be spelled, or that is too long.
  Token unknown = 0;
  /// Marks every token of a word but the first.
  std::string continuing_prefix = "##";
  int64_t most_characters = 100;
};

std::unique_ptr<WordModel> wordpiece(const Vocabulary& vocabulary, WordPieceOptions options);

struct BertNormalizing {
  /// Removes control characters, and makes all white space plain.
  bool cleans = true;
  /// Makes each Chinese character a word.
  bool separates_chinese = true;
  bool strips_accents = true;
  bool lowers = true;
};

void add_bert_normalizers(const BertNormalizing& options, std::vector<Normalizer>& steps);
void add_bert_splits(std::vector<PreTokenizer>& steps);

/// Gives a pipeline that has its vocabulary all the steps of BERT's tokenizer.
void use_bert_steps(Pipeline& pipeline, const BertNormalizing& options, Token unknown, Token cls,
                    Token sep);

}  // namespace sprat::tokenization
