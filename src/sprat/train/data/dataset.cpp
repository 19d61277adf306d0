#include "sprat/train/data/dataset.h"

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"
#include "sprat/train/data/records.h"
#include "sprat/train/data/row_maker.h"

namespace sprat::train {
namespace {

/// Bounds the work that is done past a bad record.
constexpr size_t records_at_once = 1024;

struct Outcome {
  std::vector<Row> rows;
  bool is_text = false;
  std::optional<std::string> fault;
};

std::vector<Outcome> outcomes_of(std::span<const data::Record> records,
                                 const data::RowMaker& maker) {
  std::vector<Outcome> outcomes(records.size());
  parallel_for(std::ssize(records), [&](int64_t i) {
    try {
      data::Example example = data::read_example(records[i].json);
      outcomes[i].is_text = example.kind == data::Example::Kind::text;
      outcomes[i].rows = maker.rows_of(std::move(example));
    } catch (const Error& error) {
      outcomes[i].fault = error.what();
    }
  });
  return outcomes;
}

/// Returns whether it is the limit that left the row nothing to learn.
bool add_cut_row(Dataset& dataset, Row row, int64_t max_length) {
  const bool is_long = std::ssize(row.tokens) > max_length;
  int64_t length = std::min<int64_t>(std::ssize(row.tokens), max_length);
  while (length > 0 && !row.learned[length - 1]) --length;
  if (length == 0) {
    ++dataset.dropped;
    return is_long;
  }
  if (is_long) ++dataset.truncated;
  row.tokens.resize(length);
  row.tokens.shrink_to_fit();
  row.learned.resize(length);
  dataset.rows.push_back(std::move(row));
  return false;
}

}  // namespace

Dataset read_dataset(const std::filesystem::path& file, const Tokenizer& tokenizer,
                     const DatasetOptions& options) {
  if (options.max_length < 2) {
    fail(Fault::argument, "a row needs at least 2 tokens, not {}", options.max_length);
  }
  const std::vector<data::Record> records = data::read_records(file);
  if (records.empty()) fail(Fault::file, "{} has no records", file.string());
  const data::RowMaker maker(tokenizer, options);

  Dataset dataset;
  bool limit_dropped_some = false;
  for (std::span rest(records); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), records_at_once));
    rest = rest.subspan(some.size());
    std::vector<Outcome> outcomes = outcomes_of(some, maker);
    for (size_t i = 0; i < some.size(); ++i) {
      if (outcomes[i].fault) data::fail_at(file, some[i].line, *outcomes[i].fault);
      if (outcomes[i].rows.empty()) ++dataset.dropped;
      dataset.only_texts &= outcomes[i].is_text;
      for (Row& row : outcomes[i].rows) {
        row.line = some[i].line;
        limit_dropped_some |= add_cut_row(dataset, std::move(row), options.max_length);
      }
    }
  }
  if (!dataset.rows.empty()) return dataset;
  fail(Fault::file, "{} has nothing to learn: {}", file.string(),
       limit_dropped_some
           ? formatted("no reply begins within {} tokens; allow longer rows", options.max_length)
           : "every text or reply is absent, is empty or has weight 0");
}

std::string show_row(const Row& row, const Tokenizer& tokenizer, std::string_view open,
                     std::string_view close) {
  std::string text;
  bool is_open = false;
  for (size_t i = 0; i < row.tokens.size(); ++i) {
    // A mark waits for the end of a character that several tokens spell.
    if (row.learned[i] != is_open && unfinished_utf8(text) == 0) {
      is_open = !is_open;
      text += is_open ? open : close;
    }
    text += tokenizer.piece(row.tokens[i], i == 0);
  }
  return repair_utf8(text) + std::string(is_open ? close : "");
}

}  // namespace sprat::train
