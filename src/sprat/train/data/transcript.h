// A chat as the texts that a server would show the model, and those that it should write back.
#pragma once

#include "sprat/text/tokenizer.h"
#include "sprat/train/data/example.h"

namespace sprat::train::data {

struct Exchange {
  std::string prompt;
  /// Up to the token at which a server would stop, if the template writes one.
  std::string reply;
};

class Transcriber {
 public:
  /// The template and the tokenizer must outlive this. `end_tokens` are those of the model.
  Transcriber(const ChatTemplate& chat, const Tokenizer& tokenizer, std::vector<Token> end_tokens);

  /// One for each reply that is learned.
  std::vector<Exchange> exchanges(Example example) const;
  /// Whether a server would stop a reply at this token.
  bool is_end(Token token) const;

 private:
  using Turn = ChatWriter::Turn;

  std::string reply_text(const ChatWriter& writer, const std::vector<Turn>& history,
                         std::string_view prompt, const Turn& turn) const;
  std::string end_written_later(const ChatWriter& writer, Turn turn) const;
  std::vector<std::string_view> ends_in(std::string_view text) const;
  std::string up_to_end(const ChatWriter& writer, std::string reply, const Turn& turn) const;

  const ChatTemplate& template_;
  const Tokenizer& tokenizer_;
  ReplyFormat format_;
  std::vector<Token> ends_;
};

}  // namespace sprat::train::data
