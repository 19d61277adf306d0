#pragma once

#include "sprat/train/data/dataset.h"
#include "sprat/train/data/transcript.h"

namespace sprat::train::data {

/// Tokenises examples. Any number of threads may use one at once.
class RowMaker {
 public:
  /// Both must outlive this.
  RowMaker(const Tokenizer& tokenizer, const DatasetOptions& options);

  /// Of any length, and none if the example has nothing to learn. Their lines are not set.
  std::vector<Row> rows_of(Example example) const;

 private:
  std::vector<Row> text_rows(std::string_view text) const;
  std::vector<Row> untemplated_rows(const Example& example) const;
  std::vector<Row> chat_rows(Example example) const;

  std::vector<Token> framed(std::string_view text) const;
  std::vector<Token> continuation(const Exchange& exchange) const;
  bool is_end(Token token) const;

  const Tokenizer& tokenizer_;
  std::vector<Token> ends_;
  /// For a text or a reply that has no end of its own.
  Token usual_end_;
  std::optional<Transcriber> transcriber_;
};

}  // namespace sprat::train::data
