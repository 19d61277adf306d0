// A file of fine-tuning data as rows of tokens. docs/training-data.md gives the rules.
#pragma once

#include <filesystem>

#include "sprat/text/chat_template.h"
#include "sprat/text/tokenizer.h"

namespace sprat::train {

/// One sequence to train on. Its last token is a learned one.
struct Row {
  std::vector<Token> tokens;
  /// Whether predicting tokens[i] counts towards the loss, which it never does for the first.
  std::vector<bool> learned;
  /// Where its record begins in the file, from 1.
  int64_t line;
};

struct Dataset {
  /// In the file's order, and never empty. A chat gives several if its template rewrites earlier
  /// replies.
  std::vector<Row> rows;
  /// How many of those rows were cut to `max_length`.
  int64_t truncated = 0;
  /// Rows that were left out, since they had nothing left to learn.
  int64_t dropped = 0;
  /// Whether every record is a plain text, for which no template is used.
  bool only_texts = true;
};

struct DatasetOptions {
  /// The most tokens in a row.
  int64_t max_length;
  /// Without one, chats are refused, and a completion simply follows its prompt.
  std::optional<ChatTemplate> chat_template;
  /// Those that stop generation, as Checkpoint::end_tokens() gives them.
  std::vector<Token> end_tokens;
};

/// Reads JSON Lines, a JSON array, CSV or TSV. A bad record throws "FILE, line N: CAUSE". A file
/// with nothing to learn throws too.
Dataset read_dataset(const std::filesystem::path& file, const Tokenizer& tokenizer,
                     const DatasetOptions& options);

/// The row's text, special tokens included, with each learned part between `open` and `close`.
std::string show_row(const Row& row, const Tokenizer& tokenizer, std::string_view open = "⟦",
                     std::string_view close = "⟧");

}  // namespace sprat::train
