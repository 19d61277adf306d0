#include "sprat/train/data/row_maker.h"

#include "sprat/base/error.h"

namespace sprat::train::data {
namespace {

constexpr EncodeOptions as_written = {.add_special = false};

Token usual_end_of(const Tokenizer& tokenizer, const std::vector<Token>& ends) {
  if (const std::optional<Token> eos = tokenizer.eos()) return *eos;
  if (!ends.empty()) return ends.front();
  fail(Fault::unsupported, "the model has no end token, so it could not learn where to stop");
}

bool begins_with(std::span<const Token> tokens, std::span<const Token> start) {
  return std::ranges::mismatch(tokens, start).in2 == start.end();
}

void extend(Row& row, std::span<const Token> tokens, bool learned) {
  row.tokens.insert(row.tokens.end(), tokens.begin(), tokens.end());
  row.learned.resize(row.tokens.size(), learned);
  if (!row.learned.empty()) row.learned[0] = false;
}

}  // namespace

RowMaker::RowMaker(const Tokenizer& tokenizer, const DatasetOptions& options)
    : tokenizer_(tokenizer), ends_(options.end_tokens), usual_end_(usual_end_of(tokenizer, ends_)) {
  ends_.push_back(usual_end_);
  if (options.chat_template) transcriber_.emplace(*options.chat_template, tokenizer, ends_);
}

bool RowMaker::is_end(Token token) const { return std::ranges::count(ends_, token) > 0; }

// With the tokens that the model expects around a text, unless the text spells them itself.
std::vector<Token> RowMaker::framed(std::string_view text) const {
  std::vector<Token> tokens = tokenizer_.encode(text);
  const auto is_doubled = [&](size_t at) { return tokens[at] == tokens[at + 1]; };
  if (tokens.size() > 1 && tokens[0] == tokenizer_.bos() && is_doubled(0)) {
    tokens.erase(tokens.begin());
  }
  if (tokens.size() > 1 && is_end(tokens.back()) && is_doubled(tokens.size() - 2))
    tokens.pop_back();
  return tokens;
}

// The tokens of the reply, given that those of the prompt are fixed. As a rule they are the rest of
// the whole text's. If one of those spans the join, the reply is tokenised by itself, or after a
// line end where the start of a text would gain a space.
std::vector<Token> RowMaker::continuation(const Exchange& exchange) const {
  for (const std::string& before : {exchange.prompt, std::string(), std::string("\n")}) {
    const std::vector<Token> start = tokenizer_.encode(before, as_written);
    std::vector<Token> tokens = tokenizer_.encode(before + exchange.reply, as_written);
    if (!begins_with(tokens, start) || tokens.size() == start.size()) continue;
    const bool gains_space = tokenizer_.piece(tokens[0], true) != tokenizer_.piece(tokens[0]);
    if (before.empty() && !exchange.prompt.empty() && gains_space) continue;
    return {tokens.begin() + std::ssize(start), tokens.end()};
  }
  return tokenizer_.encode(exchange.reply, as_written);
}

std::vector<Row> RowMaker::text_rows(std::string_view text) const {
  if (trimmed(text).empty()) return {};
  // A text that a template wrote has an end already, and perhaps a line end after that.
  const std::string_view stripped = text.substr(0, text.find_last_not_of(" \n") + 1);
  const bool has_end = std::ranges::any_of(
      ends_, [&](Token end) { return stripped.ends_with(tokenizer_.name(end)); });
  std::vector<Token> tokens = framed(has_end ? stripped : text);
  if (tokens.empty() || !is_end(tokens.back())) tokens.push_back(usual_end_);
  std::vector<Row> rows(1);
  extend(rows[0], tokens, true);
  return rows;
}

std::vector<Row> RowMaker::untemplated_rows(const Example& example) const {
  if (example.kind == Example::Kind::chat || !example.tools.empty()) {
    fail(Fault::argument, "a chat needs a chat template, and there is none; give --template");
  }
  Exchange exchange = {.reply = example.messages.back().turn.content};
  if (trimmed(exchange.reply).empty()) return {};
  for (const Message& message : std::span(example.messages).first(example.messages.size() - 1)) {
    exchange.prompt += (exchange.prompt.empty() ? "" : "\n\n") + message.turn.content;
  }
  if (example.kind == Example::Kind::answer && !exchange.prompt.ends_with('\n')) {
    exchange.reply.insert(0, "\n");
  }
  std::vector<Token> reply = continuation(exchange);
  if (reply.empty() || !is_end(reply.back())) reply.push_back(usual_end_);
  std::vector<Row> rows(1);
  extend(rows[0], framed(exchange.prompt), false);
  extend(rows[0], reply, true);
  return rows;
}

// Replies share a row for as long as each prompt continues the tokens so far.
std::vector<Row> RowMaker::chat_rows(Example example) const {
  std::vector<Row> rows;
  for (const Exchange& exchange : transcriber_->exchanges(std::move(example))) {
    const std::vector<Token> prompt = tokenizer_.encode(exchange.prompt, as_written);
    std::vector<Token> reply = continuation(exchange);
    if (reply.empty() || !transcriber_->is_end(reply.back())) reply.push_back(usual_end_);
    if (rows.empty() || !begins_with(prompt, rows.back().tokens)) rows.emplace_back();
    extend(rows.back(), std::span(prompt).subspan(rows.back().tokens.size()), false);
    extend(rows.back(), reply, true);
  }
  return rows;
}

std::vector<Row> RowMaker::rows_of(Example example) const {
  if (example.kind == Example::Kind::text) return text_rows(example.text);
  return transcriber_ ? chat_rows(std::move(example)) : untemplated_rows(example);
}

}  // namespace sprat::train::data
