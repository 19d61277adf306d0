#include "sprat/server/served_models.h"

namespace sprat::server {

TextModel::TextModel(const Checkpoint& checkpoint, Tokenizer of_text,
                     std::optional<ChatTemplate> of_chats, Decoder decoder,
                     const EngineOptions& engine)
    : tokenizer(std::move(of_text)),
      chat_template(std::move(of_chats)),
      reply_format(chat_template ? std::optional(ReplyFormat(*chat_template, tokenizer))
                                 : std::nullopt),
      default_sampling(sprat::default_sampling(checkpoint.generation_config())),
      end_tokens(checkpoint.end_tokens(tokenizer)),
      reply_end_tokens(reply_format ? reply_format->end_tokens(end_tokens) : end_tokens),
      grammars(tokenizer, reply_end_tokens),
      decoder_(std::move(decoder)),
      engine_(decoder_, engine) {}

const Tokenizer& ServedModel::tokenizer() const {
  return text ? text->tokenizer : embedder ? embedder->tokenizer() : reranker->tokenizer();
}

int64_t ServedModel::context() const {
  return text ? text->context() : (embedder ? embedder->settings() : reranker->settings()).limit;
}

}  // namespace sprat::server
